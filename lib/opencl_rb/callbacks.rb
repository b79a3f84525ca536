# frozen_string_literal: true

module OpenCL
  # Runs +on_complete+ blocks on one Ruby thread, which lives only while some are due.
  module Callbacks
    @due = {}
    # Only serving threads take it, so that a trap handler can add a block.
    @turn = Mutex.new

    class << self
      def add(event, block)
        call = [event, block]
        ticket = call.object_id
        Thread.handle_interrupt(Object => :never) do
          @due[ticket] = call
          Native::Event.announce(event, ticket)
          start unless @is_served
        rescue Error
          @due.delete(ticket)
          raise
        end
      end

      private

      def start
        @is_served = true
        Thread.new do
          Thread.current.name = "opencl_rb callbacks"
          Thread.handle_interrupt(Object => :immediate) { @turn.synchronize { serve } }
        ensure
          # Also after a block that ended its thread, or one that arrived as this was ending.
          @is_served = false
          start if @due.any? && Thread.main.alive?
        end
      end

      def serve
        until @due.empty?
          event, block = @due.delete(Native::Event.next_ended)
          run(event, block) if block
        end
      rescue ForkError
        @due.clear
      end

      def run(event, block)
        block.call(event)
      rescue Exception => e # rubocop:disable Lint/RescueException -- no block may cost the others their turn
        warn "opencl_rb: an on_complete block raised #{e.full_message(highlight: false)}"
      end
    end
  end
  private_constant :Callbacks
end
