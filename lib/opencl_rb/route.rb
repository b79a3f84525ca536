# frozen_string_literal: true

module OpenCL
  # The +context:+, +queue:+ and +after:+ keywords, as the extension takes them.
  module Route
    class << self
      def for(context, queue = nil, after = nil)
        Recorder.refuse_if_recording
        queue = queue_for(context, queue)
        after.nil? ? queue : [queue, events(after)]
      end

      def queue_for(context, queue)
        return context.queue if queue.nil?
        return queue if Check.instance(queue, CommandQueue, "queue:").context.equal?(context)

        raise ArgumentError, "queue: belongs to another context"
      end

      # The original, for a copy.
      def context(context) = Check.instance(context, Context, "context:").context

      def events(after) = Check.list(after, "after:").compact.each { |event| Check.instance(event, Event, "after:") }
    end
  end
  private_constant :Route
end
