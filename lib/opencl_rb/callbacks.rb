# frozen_string_literal: true

module OpenCL
  # Runs +on_complete+ blocks on one Ruby thread, which lives only while some are due.
  module Callbacks
    using Internals

    @due = {}
    @last_ticket = 0
    @lock = Mutex.new

    class << self
      def add(event, block)
        @lock.synchronize do
          event.native.announce(@last_ticket += 1)
          @due[@last_ticket] = [event, block]
          @thread = Thread.new { serve }.tap { |thread| thread.name = "opencl_rb callbacks" } unless @thread&.alive?
        end
      end

      private

      def serve
        until @lock.synchronize { @due.empty? && (@thread = nil).nil? }
          Native::Event.next_ended.each { |ticket| run(*@lock.synchronize { @due.delete(ticket) }) }
        end
      end

      def run(event, block)
        block.call(event)
      rescue StandardError, ScriptError, SystemStackError => e
        warn "opencl_rb: an on_complete block raised #{e.full_message(highlight: false)}"
      end
    end
  end
end
