# frozen_string_literal: true

module OpenCL
  module Loader
    # For a driver that reads descriptor 0.
    module StandardInput
      # Moves Ruby's standard input to another descriptor.
      def self.shelter
        exposed = Object.const_get(:STDIN)
        return if @exposed || exposed.closed?

        @exposed = exposed
        Object.class_eval { remove_const :STDIN }
        moved = Object.const_set(:STDIN, exposed.dup)
        $stdin = moved if $stdin.equal?(exposed)
        Native::Loader.silence_standard_input
      end
    end
  end
end
