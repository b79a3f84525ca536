# frozen_string_literal: true

module OpenCL
  module Blocks
    # What a block's instructions tell: where it stands, which variables it uses, and whether some text is its source.
    class Bytecode
      ACCESS = /^[| ]*\d+ [gs]etlocal\S*\s+(\S+)@\d/
      # These differ with a file's magic comments, or with where a variable lives.
      ALIKE = { /\A([gs]etlocal)/ => true, /\A(put)(?:string|chilledstring|object\z)/ => false }.freeze
      # Coverage keeps some of these from being optimized away.
      PLUMBING = /\A(jump|branch|nop|pop|dup\z|putnil|leave|adjuststack|throw)/

      def initialize(instructions)
        @instructions = instructions
        @data = instructions.to_a
      end

      # @return [Array<Integer>] the first line and column, and the last
      def location = @data[4][:code_location]

      # Of the variables that a Binding has, those that the block takes from it. The Binding also has any that are
      # first assigned after the block, and the block's own may have the same names.
      def outer(variables) = (variables.map(&:name) & names) - own(@data)

      def from?(text)
        theirs = compiled(text) or return false
        names == theirs.names && steps == theirs.steps
      end

      protected

      def names = @names ||= @instructions.disasm.force_encoding(Encoding::UTF_8).scrub.scan(ACCESS).flatten

      def steps(data = @data)
        is_loose = defined?(Coverage) && Coverage.running?
        body = data[13].reject { |step| step == [:nop] || (is_loose && step.is_a?(Array) && step[0].match?(PLUMBING)) }
        count = 0
        labels = body.each_with_object({}) { |step, all| step.is_a?(Array) ? count += 1 : all[step] = count }
        labels.select! { |key, _| key.is_a?(Symbol) }
        body.grep(Array).map { |name, *operands| step(name, operands, labels) }
      end

      private

      def step(name, operands, labels)
        pattern, is_whole = ALIKE.find { |alike, _| name.match?(alike) }
        return name[pattern, 1] if is_whole

        [pattern ? name[pattern, 1] : name, *operands.map { |operand| normal(operand, labels) }]
      end

      def normal(operand, labels)
        return steps(operand) if instructions?(operand)

        operand.is_a?(Array) ? operand.map { |part| normal(part, labels) } : labels.fetch(operand, operand)
      end

      def instructions?(operand) = operand.is_a?(Array) && operand.first == @data.first

      # Its variables and those of the blocks in it, without their parameters.
      def own(data)
        inner = data[13].grep(Array).flatten(1).select { |operand| instructions?(operand) }
        data[10].drop(data[4][:arg_size]).map(&:to_s) + inner.flat_map { |block| own(block) }
      end

      def compiled(text)
        parameters = (names.uniq - own(@data)).grep(/\A[[:alpha:]_][[:word:]]*\z/).grep_v(/\A(_\d|it)\z/)
        method = child_of(RubyVM::InstructionSequence.compile("def m(#{parameters.join(", ")})\n#{text}\nend"))
        child_of(method)&.then { |block| Bytecode.new(block) }
      rescue SyntaxError, EncodingError
        nil
      end

      def child_of(instructions) = instructions&.to_enum(:each_child)&.first
    end
  end
end
