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

    alias conjugate conj
    alias imaginary imag
    alias round_to_integers round
    private :round_to_integers

    def +@ = self

    # Halves go away from zero, as in Ruby.
    # @param digits [Integer] the decimal places to keep; negative for tens, hundreds and so on
    # @return [NDArray]
    def round(digits = 0) = digits.equal?(0) ? round_to_integers : Arrays.round_to(self, digits)

    # @return [NDArray] each element's angle in the complex plane, from -pi to pi
    def arg = imag.atan2(real)
    alias angle arg

    # @return [NDArray] the square of each element's size
    def abs2 = Types.complex?(type) ? real.square + imag.square : square

    # The quotient, rounded down, so that it goes with <tt>%</tt>. Reals stay reals.
    # @return [NDArray]
    def div(other)
      quotient = self / other
      return quotient unless Types.inexact?(quotient.type)

      exact = ((self - (self % other)) / other).rint
      exact.isfinite.where(exact, quotient.floor)
    end

    # @!method logical_and(other)
    # @!method logical_or(other)
    # @!method logical_xor(other)
    #   @return [NDArray] booleans; any nonzero element counts as true
    { logical_and: :&, logical_or: :|, logical_xor: :^ }.each do |name, operator|
      define_method(name) { |other| cast(:bool).public_send(operator, companion(other).cast(:bool)) }
    end

    # @return [NDArray]
    def logical_not = ~cast(:bool)

    # Where it lies within <tt>atol + rtol * other.abs</tt> of +other+, or equals it.
    # @return [NDArray]
    def isclose(other, rtol: 1e-5, atol: 1e-8, equal_nan: false)
      own = as_inexact
      other = companion(other).as_inexact
      close = ((own - other).abs <= (other.abs * rtol) + atol) & other.isfinite
      equal_nan ? close | own.eq(other) | (own.isnan & other.isnan) : close | own.eq(other)
    end

    # Whether {#isclose} holds everywhere.
    def allclose(...) = isclose(...).all?
    alias allclose? allclose

    # Lets a number stand on the left: <tt>2 * array</tt>.
    def coerce(number) = [Coerced.new(number), self]

    # Reals become integers by truncation, saturating at the type's limits; NaN becomes 0.
    # @return [NDArray] itself, if it has that type
    def cast(type) = type == self.type ? self : Arrays.cast(self, type)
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
