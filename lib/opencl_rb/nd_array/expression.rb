# frozen_string_literal: true

module OpenCL
  class NDArray
    # The three kinds of node in an expression. Each has a +type+, and a +weight+ that counts its
    # nodes. +describe+ adds its distinct inputs to a list, and its form to a key.

    # An array's elements, as they were when the leaf was made.
    class Leaf
      attr_reader :view, :type

      def initialize(view, snapshot)
        @view = view
        @type = view.type
        @snapshot = snapshot
      end

      def weight = 1

      def describe(key, inputs) = key << @type.name << (inputs.index(self) || (inputs.push(self).size - 1))

      def moved? = @snapshot ? @snapshot.copied? : false

      # @return [Array(Buffer, Integer)] where the first element is now
      def place
        return @view.place unless moved?

        buffer, start = @snapshot.place
        [buffer, start + view.offset - view.extent[:offset]]
      end
    end

    # A number, which the kernel takes as an argument.
    class Constant
      attr_reader :value, :type

      # +value+ must have passed Types.fit.
      def initialize(value, type)
        @value = value
        @type = type
      end

      def weight = 1

      def describe(key, inputs) = key << "=" << @type.name << (inputs.index(self) || (inputs.push(self).size - 1))
    end

    # A Function applied to operands.
    class Application
      attr_reader :function, :operands, :weight

      def initialize(function, operands, weight = operands.sum(1, &:weight))
        @function = function
        @operands = operands
        @weight = weight
      end

      def type = @function.type

      def describe(key, inputs)
        key << @function.code
        @operands.each { |operand| operand.describe(key, inputs) }
      end
    end

    # A scalar function in OpenCL C. In its +body+, T is the first parameter's type.
    # +preamble+ is nil for the gem's own functions, which need no trial in a helper process.
    Function = Struct.new(:code, :type, :parameters, :body, :preamble)
    private_constant :Leaf, :Constant, :Application, :Function
  end
end
