# frozen_string_literal: true

require "tmpdir"
require_relative "oclgrind_log"

module OpenCL
  module CLI
    # +opencl_rb check+
    class CheckCommand < Command
      DRIVER = "liboclgrind-rt-icd.so"
      # Roomy enough for programs that were written for a real device.
      SIMULATOR = {
        "OCLGRIND_DATA_RACES" => "1", "OCLGRIND_GLOBAL_MEM_SIZE" => (2 << 30).to_s,
        "OCLGRIND_LOCAL_MEM_SIZE" => (64 << 10).to_s, "OCLGRIND_MAX_ERRORS" => (2**30).to_s,
        "OCLGRIND_LOG" => nil, "OCL_ICD_FILENAMES" => nil, "OPENCL_RB_DEVICE" => nil,
        # So that a heredoc's lines are the Ruby file's.
        "OPENCL_RB_DEBUG" => "1",
        # A twin would keep the simulator from seeing every overrun.
        "OPENCL_RB_CHECKED" => "0"
      }.freeze

      def call(arguments) = run(*@parser.order(arguments, into: @settings))

      private

      def usage = "SCRIPT [ARGUMENTS]"

      def run(script = nil, *arguments)
        command = script_command(script, arguments).insert(1, "-r#{__dir__}/race_screen")
        log = OclgrindLog.new
        succeeded = Dir.mktmpdir("opencl_rb") do |vendors|
          File.write(File.join(vendors, "oclgrind.icd"), "#{driver}\n")
          watch({ **SIMULATOR, "OCL_ICD_VENDORS" => "#{vendors}/" }, command, log)
        end
        puts log.problems, verdict(log.problems.size, succeeded)
        log.problems.empty? && succeeded ? 0 : 1
      end

      def driver
        [*Dir.glob("/usr{,/local}/lib{,64}{,/*}/oclgrind/#{DRIVER}"), *Loader::Libraries.find(DRIVER)].first or
          raise UnavailableError, "check needs Oclgrind: sudo apt-get install oclgrind"
      end

      def watch(environment, command, log)
        IO.pipe do |reader, writer|
          pid = spawn(environment, *command, err: writer)
          writer.close
          pass_on = $stderr.method(:write)
          reader.each_line { |line| log.take(line.scrub, &pass_on) }
          log.finish(&pass_on)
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
