# frozen_string_literal: true

%w[bytecode text definition variants].each { |part| require_relative "blocks/#{part}" }

module OpenCL
  # Makes definitions of blocks, and answers what the extension asks about them.
  module Blocks
    @interpreter = Once.new

    class << self
      # @param source [String, nil] in the block's place
      # @return [Definition]
      def define(source, block, real, binding = nil)
        raise ArgumentError, "pass a block or a String of Ruby, and not both" unless source.nil? ^ block.nil?

        Check.choice(real, { float: 0, double: 0 }, "real:") unless real.nil?
        binding = Check.instance(binding, Binding, "binding:") unless binding.nil?
        return Definition.of_string(Check.instance(source, String, "the source"), binding, real) unless block

        # A function's Proc stands for the function.
        known = Native::Blocks.remembered(block) { nil }
        real.nil? && known ? known : Definition.of_block(known&.block || block, real)
      end

      def remember(object, definition) = Native::Blocks.remembered(object) { definition }

      def interpreter
        @interpreter.fetch do
          require_relative "blocks/interpreter"
          Interpreter
        end
      end

      # @return [Native::Blocks::Closure, String, nil] for a function, or for a class of exceptions its name
      def meaning_of(value)
        case value
        when Function, Proc then Native::Blocks.remembered(value) { Definition.of_block(value, nil) }.closure
        when Class then value.name if value <= Exception
        end
      end

      # @return [CompileError]
      def refusal(message, (file, line, source_line, column, width), misspelling = nil, callers = [])
        diagnostic = Diagnostic.new(file:, line:, column: column&.succ, severity: :error, message:, source_line:)
        carets = "^" * (width - 1).clamp(0, 99) if column
        from = callers.map { |place| "\ncalled from #{place.join(":")}" }.join
        text = "#{diagnostic}#{carets}#{from}#{Check.suggestion(*misspelling) if misspelling}"
        CompileError.new(text, log: text, diagnostics: [diagnostic])
      end

      # What a block has raised on the device.
      def exception(class_name, message, file, line, kernel)
        backtrace = ["#{file}:#{line}:in `#{kernel}'", *caller(1)]
        Object.const_get(class_name).new(message).tap { _1.set_backtrace(backtrace) }
      end
    end
  end
  private_constant :Blocks
end
