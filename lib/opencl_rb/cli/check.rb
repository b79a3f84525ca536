# frozen_string_literal: true

module OpenCL
  module CLI
    # +opencl_rb check+
    class CheckCommand < Command
      def call(arguments) = run(*@parser.order(arguments, into: @settings))

      private

      def usage = "SCRIPT [ARGUMENTS]"

      def run(script = nil, *arguments)
        command = script_command(script, arguments).insert(1, "-r#{__dir__}/race_screen")
        log = Native::SimulatorLog.start
        succeeded = watch(Native.simulator_variables, command, log)
        puts log.problems, verdict(log.problems.size, succeeded)
        log.problems.empty? && succeeded ? 0 : 1
      end

      def watch(environment, command, log)
        IO.pipe do |reader, writer|
          pid = spawn(environment, *command, err: writer)
          writer.close
          reader.each_line { |line| $stderr.write(log.take(line)) }
          $stderr.write(log.take(nil))
          Process.wait2(pid).last.success?
        end
      end

      def verdict(count, succeeded)
        found = count.zero? ? "no bad access or data race found" : "#{count} problem#{"s" if count > 1} found"
        "opencl_rb check: #{found}#{", but the script failed" unless succeeded}"
      end
    end
  end
end
