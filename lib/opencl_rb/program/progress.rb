# frozen_string_literal: true

module OpenCL
  # Shows on a terminal that slow work is going on, and clears the line after it.
  module Progress
    QUIET_SECONDS = 1

    class << self
      def showing(activity)
        if $stderr.respond_to?(:tty?) && $stderr.tty? && !$VERBOSE.nil?
          ticker = Thread.new { Thread.handle_interrupt(Object => :immediate) { tick(activity, Units.now) } }
        end
        yield
      ensure
        Thread.handle_interrupt(Object => :never) { ticker&.kill }&.join
      end

      private

      def tick(activity, start)
        sleep QUIET_SECONDS
        is_shown = true
        loop do
          $stderr.write("\r\e[Kopencl_rb: #{activity}, #{(Units.now - start).round} s")
          sleep 0.25
        end
      ensure
        $stderr.write("\r\e[K") if is_shown
      end
    end
  end
  private_constant :Progress
end
