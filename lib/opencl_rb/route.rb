# frozen_string_literal: true

module OpenCL
  # The +context:+, +queue:+ and +after:+ keywords, as the extension takes them.
  module Route
    using Internals

    class << self
      def for(context, queue = nil, after = nil)
        Recorder.refuse_if_recording
        native = queue_for(context, queue).native
        after.nil? ? native : [native, events(after)]
      end

      def queue_for(context, queue)
        return context.queue if queue.nil?
        return queue if Check.instance(queue, CommandQueue, "queue:").context.equal?(context)

        raise ArgumentError, "queue: belongs to another context"
      end

      def context(context) = Check.instance(context, Context, "context:").native

      def events(after)
        [after].flatten.compact.map { |event| Check.instance(event, Event, "after:").native }
      end
    end
  end
  private_constant :Route
end
