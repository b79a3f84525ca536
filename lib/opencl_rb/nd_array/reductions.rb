# frozen_string_literal: true

module OpenCL
  class NDArray
    # Each reduction gives a Ruby value for the whole array. With axes, as arguments or as +axis:+, it gives
    # a lazy NDArray, unless no axis is left; +keepdims:+ leaves the reduced axes at size 1.

    # Integers and booleans are summed in 64 bits.
    def sum(*axes, axis: nil, keepdims: false) = fold(:sum, axes, axis, keepdims)

    # Integers are multiplied in 64 bits.
    def prod(*axes, axis: nil, keepdims: false) = fold(:prod, axes, axis, keepdims)

    # NaN wins, here and in {#max}, {#argmin} and {#argmax}.
    def min(*axes, axis: nil, keepdims: false) = fold(:min, axes, axis, keepdims)

    # @raise [ArgumentError] for no elements, as {#min} does
    def max(*axes, axis: nil, keepdims: false) = fold(:max, axes, axis, keepdims)

    # @return [Array] {#min} and {#max}
    def minmax(*axes, axis: nil, keepdims: false)
      both = %i[min max].map { |name| Arrays.lazy_reduce(self, name, Shapes.given_axes(axes, axis), keepdims) }
      NDArray.eval(*both).map { |array| result(array, keepdims) }
    end

    # The first position of the least, counted in row-major order over the reduced axes.
    def argmin(*axes, axis: nil, keepdims: false) = fold(:argmin, axes, axis, keepdims)

    # The first position of the greatest.
    def argmax(*axes, axis: nil, keepdims: false) = fold(:argmax, axes, axis, keepdims)

    def any?(*axes, axis: nil, keepdims: false) = fold(:any, axes, axis, keepdims)

    def all?(*axes, axis: nil, keepdims: false) = fold(:all, axes, axis, keepdims)

    def count_nonzero(...) = cast(:bool).sum(...)

    # Of integers, it is taken in doubles where the device has them.
    def mean(*axes, axis: nil, keepdims: false)
      axis = Shapes.given_axes(axes, axis)
      cast_back(as_inexact.sum(axis:, keepdims:) / count_along(axis).to_f)
    end

    # @param ddof [Integer] what to take from the count: 1 as in Numo, 0 as in NumPy
    def var(*axes, axis: nil, keepdims: false, ddof: 1)
      axis = Shapes.given_axes(axes, axis)
      freedom = [count_along(axis) - Check.size(ddof, "ddof:"), 0].max
      values = as_inexact
      cast_back((values - values.mean(axis:, keepdims: true)).abs2.sum(axis:, keepdims:) / freedom.to_f)
    end

    # The square root of {#var}.
    def stddev(...)
      variance = as_inexact.var(...)
      variance.is_a?(NDArray) ? cast_back(variance.sqrt) : Math.sqrt(variance)
    end
    alias std stddev

    # The logarithm of the sum of the exponentials, without overflow.
    def logsumexp(*axes, axis: nil, keepdims: false)
      axis = Shapes.given_axes(axes, axis)
      values = as_inexact
      largest = count_along(axis).zero? ? 0 : values.max(axis:, keepdims: true).then { _1.isfinite.where(_1, 0) }
      total = cast_back((values - largest).exp.sum(axis:, keepdims: true).log + largest)
      keepdims ? total : result(total.squeeze(*Shapes.axes(axis, ndim)), false)
    end

    # The exponentials, scaled to sum to one along the axis, which is by default the last.
    # @return [NDArray]
    def softmax(*axes, axis: nil)
      axis = Shapes.given_axes(axes, axis) || -1
      powers = below_largest(axis).exp
      cast_back(powers / powers.sum(axis:, keepdims: true))
    end

    # @return [NDArray] the logarithm of {#softmax}
    def log_softmax(*axes, axis: nil)
      axis = Shapes.given_axes(axes, axis) || -1
      gaps = below_largest(axis)
      cast_back(gaps - gaps.exp.sum(axis:, keepdims: true).log)
    end

    # The sum of the products, for two vectors or along +axis+; otherwise {#matmul}.
    def dot(other, axis: nil)
      other = companion(other)
      return matmul(other) unless axis || (ndim == 1 && other.ndim == 1)
      if axis.nil? && shape != other.shape
        raise ArgumentError, "cannot take the dot product of shapes #{shape} and #{other.shape}"
      end

      common = Arrays.common_type(self, [self, other])
      sums = (cast(Types.accumulator(common)) * other).sum(axis:)
      common == :half && sums.is_a?(NDArray) ? sums.cast(common) : sums
    end

    private

    def fold(name, axes, axis, keepdims) = Arrays.reduce(self, name, Shapes.given_axes(axes, axis), keepdims)
    def below_largest(axis) = as_inexact.then { |values| empty? ? values : values - values.max(axis:, keepdims: true) }

    def count_along(axis) = axis.nil? ? size : shape.values_at(*Shapes.axes(axis, ndim)).inject(1, :*)
  end
end
