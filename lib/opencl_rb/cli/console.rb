# frozen_string_literal: true

module OpenCL
  module CLI
    # +opencl_rb console+
    class ConsoleCommand < Command
      private

      def options(parser) = device_option(parser)

      def run
        use_device
        require "irb"
        context = OpenCL.context
        TOPLEVEL_BINDING.receiver.define_singleton_method(:cl) { OpenCL.context }
        TOPLEVEL_BINDING.receiver.define_singleton_method(:device) { OpenCL.context.device }
        puts "opencl_rb #{VERSION} on #{context.device.name}. `device` and `cl`, its context, are ready.",
             "Try: cl.array([1, 2, 3]) * 2"
        ARGV.clear
        IRB.start
        0
      rescue LoadError
        raise UnavailableError, 'console needs irb: gem install irb, or add gem "irb" to the Gemfile'
      end
    end
  end
end
