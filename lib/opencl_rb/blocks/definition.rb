# frozen_string_literal: true

module OpenCL
  module Blocks
    # A block, or a String in its place, with the values around it. One whose source cannot be had keeps the error for
    # its first use on a device, since Ruby itself can still run it.
    class Definition
      # What all the Procs of one block share. +nesting+ has the modules in which its constants are found.
      Code = Struct.new(:text, :native, :nesting, :error)

      class << self
        def of_block(block, real)
          instructions = RubyVM::InstructionSequence.of(block)
          return of_method(block, real) unless instructions&.label&.start_with?("block ")

          code = Native::Blocks.remembered(instructions) do
            bytecode = Bytecode.new(instructions)
            around = bytecode.outer(block.binding.local_variables)
            code_of(block.binding, around) { Text.of_block(instructions, bytecode) }
          end
          new(code, block.binding, real, block)
        end

        def of_string(string, binding, real)
          around = binding ? binding.local_variables.map(&:name) : []
          binding ||= TOPLEVEL_BINDING
          new(code_of(binding, around) { Text.of_string(string, "<string>") }, binding, real, nil)
        end

        private

        # A Symbol's Proc says which Symbol only in its inspect.
        def of_method(block, real)
          name = block.inspect[/\(&:(.+)\) \(lambda\)>\z/, 1] or
            raise Blocks.refusal("this Proc has no block of its own. Write one, or use OpenCL.function.", [])

          of_string("|value, *others| value.#{name}(*others)", nil, real)
        end

        def code_of(binding, around)
          text = yield
          native = text.parse(around)
          Code.new(text, native, native.outside.any?(/\A[[:upper:]]/) ? binding.eval("::Module.nesting") : [])
        rescue CompileError => e
          Code.new(text, nil, [], e)
        end
      end

      # +block+ is nil for a String.
      attr_reader :code, :binding, :block

      def initialize(code, binding, real, block)
        @code = code
        @binding = binding
        @block = block
        @closure = code.native && Native::Blocks.close(code.native, binding, binding.receiver, code.nesting, real)
      end

      # @yield in place of raising, if it cannot be compiled
      def closure = @closure || (block_given? ? yield : raise(code.error.dup, cause: nil))

      def name = code.text&.name

      def summary
        file, line = block&.source_location
        names = code.native&.parameter_names.to_a.map { _1 || "_" }
        "(#{names.join(", ")})#{" at #{File.basename(file)}:#{line}" if file}"
      end
    end
  end
end
