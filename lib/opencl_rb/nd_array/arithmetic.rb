# frozen_string_literal: true

module OpenCL
  # The operators, comparisons and maths functions of docs/arrays.md are the extension's. Each gives a lazy NDArray.
  class NDArray
    # A Ruby number on the left of an operator.
    Coerced = Struct.new(:number) do
      %i[+ - * / % ** & | ^ << >> < <= > >=].each do |name|
        define_method(name) { |array| Arrays.reflect(name, number, array) }
      end
    end
    private_constant :Coerced

    { lt: :<, le: :<=, gt: :>, ge: :>= }.each { |name, operator| alias_method name, operator }

    def +@ = self

    # Lets a number stand on the left: <tt>2 * array</tt>.
    def coerce(number) = [Coerced.new(number), self]

    # Reals become integers by truncation, saturating at the type's limits; NaN becomes 0.
    # @return [NDArray] itself, if it has that type
    def cast(type) = type == self.type ? self : Arrays.cast(self, Types.check(type))
    alias cast_to cast
    alias astype cast

    # Picks from +if_true+ where this array is true or nonzero, else from +if_false+.
    # @return [NDArray]
    def where(if_true, if_false) = Arrays.select(self, if_true, if_false)

    # A bound that no value of the type can pass has no effect.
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
  end
end
