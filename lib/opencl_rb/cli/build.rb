# frozen_string_literal: true

module OpenCL
  module CLI
    # +opencl_rb build+
    class BuildCommand < Command
      private

      def usage = "FILE [options]"

      def options(parser)
        @flags = []
        parser.on("-D NAME[=VALUE]", "Define a macro") { |macro| @flags.push("-D", macro) }
        parser.on("-I FOLDER", "Look for headers there") { |folder| @flags.push("-I", folder) }
        parser.on("--options FLAGS", "Flags for the compiler") { |flags| @flags.concat(Native::Source.split(flags)) }
        parser.on("-o", "--output DUMP", "Write a dump for OpenCL.load_program")
        parser.on("--[no-]source", "Hold the source in the dump (default)")
        parser.on("--timeout SECONDS", Float, "Give up after this long")
        device_option(parser)
      end

      def operands(words) = words.one? ? words : raise(OptionParser::MissingArgument, "one FILE")

      def run(path)
        use_device
        program = OpenCL.build_file(path, options: @flags, timeout: @settings[:timeout])
        program.diagnostics.each { |diagnostic| $stderr.write("#{diagnostic}\n") }
        program.kernels.each { |kernel| puts "#{kernel.name}(#{kernel.parameters.join(", ")})" }
        File.binwrite(@settings[:output], program.dump(source: @settings.fetch(:source, true))) if @settings[:output]
        0
      end
    end
  end
end
