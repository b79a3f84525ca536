# frozen_string_literal: true

module OpenCL
  module CLI
    # +opencl_rb debug+
    class DebugCommand < Command
      private

      def usage = "SCRIPT --kernel NAME [options] [-- ARGUMENTS]"

      def options(parser)
        @commands = []
        parser.on("--kernel NAME", /\A[A-Za-z_]\w*\z/, "The kernel to stop in")
        parser.on("--batch", "Show the place and the variables, and leave")
        parser.on("--ex COMMAND", "A gdb command to run at the stop") { |command| @commands << command }
        device_option(parser)
      end

      def operands(words) = words

      def run(script = nil, *arguments)
        command = script_command(script, arguments)
        kernel = @settings[:kernel] or raise OptionParser::MissingArgument, "--kernel NAME"
        ENV["OPENCL_RB_DEVICE"] = @settings.fetch(:device, "cpu")
        # With one thread, stepping stays within one work-item.
        environment = { "OPENCL_RB_DEBUG" => "1", "OPENCL_RB_CHECKED" => "0", "POCL_MAX_PTHREAD_COUNT" => "1" }
        exec(environment, "gdb", "-q", *("--batch" if @settings[:batch]),
             *session(kernel).flat_map { |line| ["-ex", line] }, "--args", *command)
      rescue Errno::ENOENT
        raise UnavailableError, "debug needs gdb: #{Native.how_to_install("gdb")}"
      end

      def session(kernel)
        ["set breakpoint pending on", "set print thread-events off", "set pagination off",
         "handle SIGFPE SIGVTALRM nostop noprint pass",
         *way_into(kernel), "info args", "info locals", *@commands]
      end

      # Newer compilers leave a wrapper under its name.
      def way_into(kernel)
        return ["break _pocl_kernel_#{kernel}", "run"] if Native.has_quirk(OpenCL.device, :prefixes_kernel_symbols)

        ["tbreak #{kernel}", "run", "advance __clang_ocl_kern_imp_#{kernel}", "break"]
      end
    end
  end
end
