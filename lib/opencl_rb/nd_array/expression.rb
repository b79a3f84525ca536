# frozen_string_literal: true

module OpenCL
  class NDArray
    # The three kinds of node in an expression. Each has a +type+, its +inputs+ from left to right,
    # a +weight+ that counts its nodes, and a +code+ that is equal for equal forms.

    # An array's elements, as they were when the leaf was made.
    class Leaf
      attr_reader :view, :type, :inputs

      def initialize(view, snapshot)
        @view = view
        @type = view.type
        @snapshot = snapshot
        @inputs = [self]
      end

      def code = type.name

      def weight = 1

      def moved? = @snapshot&.copied? || false

      # @return [Array(Buffer, Integer)] where the first element is now
      def place
        return @place ||= [view.buffer, view.offset] unless moved?

        buffer, start = @snapshot.place
        [buffer, start + view.offset - view.extent[:offset]]
      end
    end

    # A number, which the kernel takes as an argument.
    class Constant
      CODES = Types::SIZES.to_h { |type, _| [type, "=#{type}".freeze] }.freeze

      attr_reader :value, :type, :inputs

      def initialize(value, type)
        @value = Types.fit(value, type)
        @type = type
        @inputs = [self]
      end

      def code = CODES[type]

      def weight = 1
    end

    # A Function applied to operands.
    class Application
      attr_reader :function, :operands, :inputs, :code, :weight

      def initialize(function, operands)
        @function = function
        @operands = operands
        @code = function.code.dup
        @weight = 1
        @inputs = []
        operands.each do |operand|
          @code << " " << operand.code
          @weight += operand.weight
          @inputs.concat(operand.inputs)
        end
      end

      def type = function.type
    end

    # A scalar function in OpenCL C. In its +body+, T is the first parameter's type.
    # +preamble+ is nil for the gem's own functions, which need no trial in a helper process.
    Function = Struct.new(:code, :type, :parameters, :body, :preamble)
    private_constant :Leaf, :Constant, :Application, :Function
  end
end
