# frozen_string_literal: true

require "optparse"
require_relative "machinery"

module OpenCL
  # The +opencl_rb+ command.
  module CLI
    COMMANDS = {
      "info" => "List platforms and devices", "doctor" => "Explain what OpenCL finds here, and how to mend it",
      "build" => "Compile a file; print its diagnostics or write a dump",
      "check" => "Run a script on Oclgrind, to find bad accesses and races",
      "debug" => "Run a script under gdb, stopping in a kernel", "console" => "Open irb with a device ready",
      "bench" => "Measure this machine's launch cost and bandwidths"
    }.freeze
    USAGE_ERROR = 2

    # A subcommand: +options+ declares its flags, and +run+ gives its exit status.
    class Command
      def initialize(name)
        @settings = {}
        @parser = OptionParser.new("Usage: opencl_rb #{name} #{usage}\n\n#{COMMANDS[name]}.\n\n")
        @parser.version = VERSION
        options(@parser)
      end

      def call(arguments) = run(*operands(@parser.parse(arguments, into: @settings)))

      private

      def usage = "[options]"

      def options(_parser) = nil

      def operands(words) = words.empty? ? words : raise(OptionParser::NeedlessArgument, words.first)

      def device_option(parser) = parser.on("--device DEVICE", "gpu, cpu, a part of a name, or an index")

      def use_device = (ENV["OPENCL_RB_DEVICE"] = @settings[:device] if @settings[:device])

      # For commands that run a Ruby script.
      def script_command(script, arguments)
        raise OptionParser::MissingArgument, "a script" unless script
        raise ArgumentError, "cannot read #{script}" unless File.file?(script)

        folders = [File.expand_path("..", __dir__), File.expand_path("../..", EXTENSION)].uniq
        [RbConfig.ruby, *folders.map { |folder| "-I#{folder}" }, "-ropencl_rb/cli/script_hooks", "--", script,
         *arguments]
      end
    end

    class << self
      # @return [Integer] the exit status
      def run(arguments)
        name, *rest = arguments
        return inform(VERSION) if %w[-v --version version].include?(name)
        return inform(help) if [nil, "-h", "--help", "help"].include?(name)
        unless COMMANDS.key?(name)
          raise OptionParser::InvalidArgument, "#{name}#{Check.suggestion(name, COMMANDS.keys)}"
        end

        require_relative "cli/#{name}"
        const_get("#{name.capitalize}Command").new(name).call(rest)
      rescue OptionParser::ParseError => e
        complain("#{e.message}\nSee `opencl_rb #{"#{name} " if COMMANDS.key?(name)}--help`.", USAGE_ERROR)
      rescue Error, ArgumentError, SystemCallError => e
        complain(e.message, 1)
      end

      private

      def help
        "Usage: opencl_rb COMMAND [--help]\n\n#{COMMANDS.map { |name, purpose| "  #{name.ljust(9)}#{purpose}\n" }.join}"
      end

      def inform(text) = 0.tap { puts text }

      def complain(message, status) = status.tap { $stderr.write("opencl_rb: #{message}\n") }
    end
  end
  private_constant :CLI
end
