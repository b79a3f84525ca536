# frozen_string_literal: true

module OpenCL
  class NDArray
    # The three kinds of node in an expression. Each has a +type+, and a +weight+ that counts its
    # nodes. +describe+ adds its distinct inputs to a list, and its form to a key. An input's +bind+
    # adds its kernel arguments to a list, and says whether the plainest kernel can read it.

    # An array's elements, as they were when the leaf was made.
    class Leaf
      attr_reader :view, :type, :weight

      def initialize(view, snapshot)
        @view = view
        @type = view.type
        @weight = 1
        @snapshot = snapshot
        @place = [view.buffer, view.offset]
        @plain_shape = view.shape if view.plain?
      end

      def describe(key, inputs)
        seen = inputs.index(self)
        return key << seen if seen

        inputs << self
        key << @type.name
      end

      def moved? = @snapshot&.copied?

      def bind(arguments, shape, unmoved)
        if @snapshot&.copied?
          buffer, start = @snapshot.place
          arguments.push(buffer, start + view.offset - view.extent[:offset])
          return false
        end
        unmoved << @snapshot if @snapshot
        arguments.concat(@place)
        @plain_shape && Shapes.same?(shape, @plain_shape)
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

      def describe(key, inputs)
        seen = inputs.index(self)
        return key << seen if seen

        inputs << self
        key << "=" << @type.name
      end

      def bind(arguments, _shape, _unmoved) = arguments << @value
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

      def node = self

      def describe(key, inputs)
        key << @function.code
        return @operands.each { |operand| operand.describe(key, inputs) } if @operands.size > 2

        first, second = @operands
        first.describe(key, inputs)
        second&.describe(key, inputs)
      end
    end

    # A scalar function in OpenCL C. In its +body+, T is the first parameter's type.
    # +preamble+ is nil for the gem's own functions, which need no trial in a helper process.
    Function = Struct.new(:code, :type, :parameters, :body, :preamble)
    private_constant :Leaf, :Constant, :Application, :Function
  end
end
