# frozen_string_literal: true

module OpenCL
  # The context behind +OpenCL.buffer+ and the like.
  module DefaultContext
    @lock = Mutex.new

    class << self
      # It may be nil, or released.
      attr_accessor :latest

      def live = usable || Aside.run { @lock.synchronize { usable || (@latest = Context.new) } }

      private

      def usable
        context = @latest
        context unless context.nil? || context.released?
      end
    end
  end
  private_constant :DefaultContext
end
