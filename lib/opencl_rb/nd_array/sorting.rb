# frozen_string_literal: true

module OpenCL
  class NDArray
    # Sorts along an axis, given by itself or as +axis:+, or all elements in row-major order.
    # Stable; NaN is the greatest.
    # @return [NDArray] of the same shape
    def sort(along = nil, axis: nil, descending: false)
      Arrays.sort(self, Shapes.given_axis(along, axis), descending, false)
    end

    # @return [NDArray] of +:long+: the positions that {#sort} takes its elements from
    def argsort(along = nil, axis: nil, descending: false)
      Arrays.sort(self, Shapes.given_axis(along, axis), descending, true)
    end
    alias sort_index argsort

    # Where each of +values+ would go among these elements, which must be sorted.
    # @param side [Symbol] +:left+ or +:right+ of its equals
    # @return [NDArray, Integer] of +:long+
    def searchsorted(values, side: :left)
      places = Arrays.searchsorted(self, alike(values), Check.choice(side, { left: false, right: true }, "side:"))
      values.is_a?(Numeric) ? places.item : places
    end

    # Interpolates between the two nearest, as NumPy does. NaN wins.
    # @param fraction [Numeric, Array<Numeric>] from 0 to 1; several make a first axis
    # @return [NDArray, Numeric] as {#mean} does
    def quantile(fraction, axis: nil, keepdims: false)
      raise ArgumentError, "quantile needs a fraction" if fraction == []

      axes = Shapes.axes(axis, ndim)
      results = Arrays.quantiles(as_inexact, axes, fraction).map { |one| keepdims ? one : one.squeeze(axes) }
      fraction.is_a?(Array) ? cast_back(NDArray.stack(results)) : cast_back(result(results.first, keepdims))
    end

    # @return [NDArray, Numeric] the middle element, or the mean of the middle two
    def median(*axes, axis: nil, keepdims: false) = quantile(0.5, axis: Shapes.given_axes(axes, axis), keepdims:)

    # The +count+ largest along +axis+, or of all elements in row-major order. The largest comes first, and of equals
    # the earlier. NaN is larger than any number.
    # @param smallest [Boolean] take the smallest, and put that first
    # @return [Array(NDArray, NDArray)] the values, and their positions, of +:long+
    def topk(count, axis: nil, smallest: false)
      return flatten.topk(count, axis: 0, smallest:) if axis.nil?

      Arrays.topk(self, Shapes.axis(axis, ndim), Check.size(count, "the count"), !smallest)
    end

    # The distinct elements, sorted. All NaNs count as one. Each keyword adds a result, in this order.
    # @param index [Boolean] where each first occurs, in row-major order
    # @param inverse [Boolean] each element's place among them
    # @param counts [Boolean] how often each occurs
    # @return [NDArray, Array<NDArray>]
    def unique(index: false, inverse: false, counts: false)
      results = Arrays.unique(flatten, [index, inverse, counts])
      results[index ? 2 : 1] = results[index ? 2 : 1].reshape(shape) if inverse
      results.one? ? results.first : results
    end
  end
end
