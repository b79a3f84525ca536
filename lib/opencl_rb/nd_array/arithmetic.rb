# frozen_string_literal: true

module OpenCL
  class NDArray
    # Beyond these an operand is evaluated, which bounds a long chain's depth, compile time and memory.
    HEAVIEST = 96
    MOST_INPUTS = 24
    SURELY_SMALL = 18
    OPERATORS = %i[+ - * / % ** & | ^ << >> < <= > >=].freeze

    # A Ruby number on the left of an operator.
    Coerced = Struct.new(:number, :applier) do
      OPERATORS.each { |name| define_method(name) { |array| applier.call(name, [number, array]) } }
    end
    private_constant :HEAVIEST, :MOST_INPUTS, :SURELY_SMALL, :OPERATORS, :Coerced

    # The operators, comparisons and maths functions of docs/arrays.md. Each gives a lazy NDArray.
    Operations::BODIES.each_key do |name|
      direct = Operations.without_promotion(name)
      case Operations.arity(name)
      when 1 then define_method(name) { grow_alone(direct[@type]) || apply(name, [self]) }
      when 2 then define_method(name) { |other| grow(direct[@type], other) || apply(name, [self, other]) }
      else define_method(name) { |second, third| apply(name, [self, second, third]) }
      end
    end
    { lt: :<, le: :<=, gt: :>, ge: :>= }.each { |name, operator| alias_method name, operator }

    def +@ = self

    # Lets a number stand on the left: <tt>2 * array</tt>.
    def coerce(number) = [Coerced.new(number, method(:apply)), self]

    # Reals become integers by truncation, saturating at the type's limits; NaN becomes 0.
    # @return [NDArray] itself, if it has that type
    def cast(type)
      return self if type == self.type

      nan_first = @runtime.quirk?(:saturating_casts_crash)
      combine(Operations.cast(self.type, @runtime.supported(type), nan_first:), [self])
    end
    alias cast_to cast
    alias astype cast

    # Picks from +if_true+ where this array is true or nonzero, else from +if_false+.
    # @return [NDArray]
    def where(if_true, if_false)
      choices = operands([if_true, if_false])
      combine(Operations.select(common_type(choices)), [cast(:bool), *choices])
    end

    # @param least [Numeric, NDArray, Range, nil]
    # @param most [Numeric, NDArray, nil]
    # @return [NDArray]
    def clamp(least, most = nil)
      if least.is_a?(Range) && least.exclude_end? && least.end
        raise ArgumentError, "cannot clamp with an exclusive range"
      end

      if least.is_a?(Range)
        most = least.end
        least = least.begin
      end
      if [least, most].all?(Numeric) && least > most
        raise ArgumentError, "the least (#{least}) is above the most (#{most})"
      end

      raised = least ? maximum(least) : dup
      most ? raised.minimum(most) : raised
    end
    alias clip clamp

    protected

    def expression_among(runtime, shape, type)
      @contents.node if type == @type && runtime == @runtime && Shapes.same?(shape, @shape)
    end

    private

    # The short way, for an operand that needs neither promotion nor broadcasting, as in most of any
    # expression. It gives nil for any other, and once the expression is large enough to need checks.
    def grow(function, other)
      right = other.is_a?(NDArray) ? other.expression_among(@runtime, @shape, @type) : peer_constant(other)
      return unless function && right && @shape.size <= 4

      left = @contents.node
      weight = left.weight + right.weight + 1
      return if weight > SURELY_SMALL

      derive(@shape, Application.new(function, [left, right], weight), function.type)
    end

    def grow_alone(function)
      operand = @contents.node
      weight = operand.weight + 1
      return unless function && weight <= SURELY_SMALL

      derive(@shape, Application.new(function, [operand], weight), function.type)
    end

    def peer_constant(number)
      return unless number.is_a?(Float) && (@type == :double || (@type == :float && number.abs < Types::FLOAT_OVERFLOW))

      Constant.new(number, @type)
    end

    def apply(name, arguments)
      arguments = operands(arguments)
      type = common_type(arguments)
      return compare(name, arguments, type) if Operations::TESTS.key?(name)

      unless Types.real?(type)
        raise ZeroDivisionError, "divided by 0" if %i[/ %].include?(name) && arguments.last.equal?(0)

        type = @runtime.real if Operations::MATHS.key?(name)
      end
      combine(Operations.function(name, type), arguments)
    end

    # A comparison has an answer even where a number does not fit the array's type.
    def compare(name, arguments, type)
      types = arguments.map do |argument|
        next argument.type if argument.is_a?(NDArray)

        if argument.is_a?(Integer) && Types.integer?(type) && !Types.holds?(type, argument)
          Types.infer([argument], nil)
        else
          type
        end
      end
      is_mixed = types.include?(:ulong) && types.any? { |one| Types.signed?(one) }
      return combine(Operations.mixed_comparison(name, types), arguments) if is_mixed

      combine(Operations.function(name, Types.promote_all(types)), arguments)
    end

    def operands(arguments)
      arguments.map do |argument|
        case argument
        when NDArray, Array then companion(argument)
        when Numeric, true, false then argument
        else raise TypeError, "an operand is an NDArray, an Array or a number; not #{Check.describe(argument)}"
        end
      end
    end

    # An Array's numbers are checked against the +type+ that they are bound for, as a single number is.
    def operand_for(type, value)
      is_numbers = value.is_a?(Array) && !mask?(value)
      is_numbers ? NDArray.from(value, type:, context:) : operands([value]).first
    end

    # A Ruby number takes the arrays' type, if it is of their kind.
    def common_type(arguments)
      type = nil
      arguments.each do |argument|
        type = type ? Types.promote(type, argument.type) : argument.type if argument.is_a?(NDArray)
      end
      return type if Types.real?(type)

      numbers = arguments.grep(Numeric)
      return type || :bool if numbers.empty?

      Types.integer?(type) && numbers.all?(Integer) ? type : Types.infer(numbers, @runtime.real)
    end

    def combine(function, arguments)
      shape = nil
      types = function.parameters.values
      nodes = Array.new(arguments.size) do |index|
        argument = arguments[index]
        next Constant.new(Types.fit(argument, types[index]), types[index]) unless argument.is_a?(NDArray)

        shape = shape ? Shapes.broadcast(shape, argument.shape) : argument.shape
        argument.expression
      end
      node = Application.new(function, nodes)
      too_large?(node, shape) && lighten(arguments) ? combine(function, arguments) : derive(shape, node)
    end

    # A kernel's arguments must fit 1,024 bytes, and each leaf brings a stride for each axis.
    def too_large?(node, shape)
      most = [MOST_INPUTS, (120 - (2 * shape.size)) / (2 + shape.size)].min
      node.weight > HEAVIEST || (node.weight > most && [].tap { |inputs| node.describe(+"", inputs) }.size > most)
    end

    def lighten(arguments) = arguments.grep(NDArray).select(&:lazy?).max_by { |array| array.expression.weight }&.eval
  end
end
