# frozen_string_literal: true

module OpenCL
  module RSpec
    # The matcher behind +release_all_handles+ and the +:check_leaks+ tag.
    class ReleaseHandles
      # Nobody is expected to release these by hand.
      EXEMPT = ["kernel", "event", "user event", "pooled buffer"].freeze
      private_constant :EXEMPT

      def supports_block_expectations? = true

      def matches?(block)
        # The default context outlives any one example.
        OpenCL.context
        # With the GC off, a leak shows every time, and no address is used twice.
        was_disabled = GC.disable
        before = census
        block.call
        @leaks = (census - before).map(&:first) - EXEMPT
        @leaks.empty?
      ensure
        GC.enable unless was_disabled
      end

      def description = "release all handles"

      def failure_message
        "expected every OpenCL handle to be released, " \
        "but leaked #{@leaks.tally.map { |noun, count| "#{count} #{noun}#{"s" if count > 1}" }.join(", ")}"
      end

      def failure_message_when_negated = "expected a leaked OpenCL handle, but all were released"

      private

      def census = ObjectSpace.each_object(Native::Context).reject(&:is_released).flat_map(&:census)
    end
  end
end
