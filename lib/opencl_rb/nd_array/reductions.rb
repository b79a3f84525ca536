# frozen_string_literal: true

module OpenCL
  class NDArray
    # Each reduction gives a Ruby value for the whole array. With +axis:+ (one or several) it gives
    # a lazy NDArray, unless no axis is left; +keepdims:+ leaves the reduced axes at size 1.

    # Integers and booleans are summed in 64 bits.
    def sum(axis: nil, keepdims: false) = Folds.reduce(self, :sum, axis, keepdims)

    # Integers are multiplied in 64 bits.
    def prod(axis: nil, keepdims: false) = Folds.reduce(self, :prod, axis, keepdims)

    # NaN wins, here and in {#max}, {#argmin} and {#argmax}.
    def min(axis: nil, keepdims: false) = Folds.reduce(self, :min, axis, keepdims)

    # @raise [ArgumentError] for no elements, as {#min} does
    def max(axis: nil, keepdims: false) = Folds.reduce(self, :max, axis, keepdims)

    # @return [Array] {#min} and {#max}
    def minmax(axis: nil, keepdims: false)
      both = %i[min max].map { |name| Folds.lazy_reduce(self, name, axis, keepdims) }
      NDArray.eval(*both).map { |array| Folds.result(array, keepdims) }
    end

    # The first position of the least, counted in row-major order over the reduced axes.
    def argmin(axis: nil, keepdims: false) = Folds.reduce(self, :argmin, axis, keepdims)

    # The first position of the greatest.
    def argmax(axis: nil, keepdims: false) = Folds.reduce(self, :argmax, axis, keepdims)

    def any?(axis: nil, keepdims: false) = Folds.reduce(self, :any, axis, keepdims)

    def all?(axis: nil, keepdims: false) = Folds.reduce(self, :all, axis, keepdims)

    # Of integers, it is taken in doubles where the device has them.
    def mean(axis: nil, keepdims: false) = as_real.sum(axis:, keepdims:) / count_along(axis).to_f

    # @param ddof [Integer] what to take from the count: 1 as in Numo, 0 as in NumPy
    def var(axis: nil, keepdims: false, ddof: 1)
      freedom = [count_along(axis) - Check.size(ddof, "ddof:"), 0].max
      (as_real - mean(axis:, keepdims: true)).square.sum(axis:, keepdims:) / freedom.to_f
    end

    # The square root of {#var}.
    def stddev(axis: nil, keepdims: false, ddof: 1)
      var(axis:, keepdims:, ddof:).then { |variance| variance.is_a?(NDArray) ? variance.sqrt : Math.sqrt(variance) }
    end

    # The sum of the products, for two vectors or along +axis+; otherwise {#matmul}.
    def dot(other, axis: nil)
      other = companion(other)
      return matmul(other) unless axis || (ndim == 1 && other.ndim == 1)
      if axis.nil? && shape != other.shape
        raise ArgumentError, "cannot take the dot product of shapes #{shape} and #{other.shape}"
      end

      (cast(Types.accumulator(Arrays.common_type(self, [self, other]))) * other).sum(axis:)
    end

    private

    def as_real = Types.real?(type) ? self : cast(runtime.real)

    def count_along(axis) = axis.nil? ? size : Shapes.count(shape.values_at(*Shapes.axes(axis, ndim)))
  end
end
