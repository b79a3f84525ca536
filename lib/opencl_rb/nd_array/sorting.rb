# frozen_string_literal: true

module OpenCL
  class NDArray
    # Sorts along an axis, given by itself or as +axis:+, or all elements in row-major order.
    # Stable; NaN is the greatest.
    # @return [NDArray] of the same shape
    def sort(along = nil, axis: nil, descending: false) = sorted(Folds.axis(along, axis), descending, false)

    # @return [NDArray] of +:long+: the positions that {#sort} takes its elements from
    def argsort(along = nil, axis: nil, descending: false) = sorted(Folds.axis(along, axis), descending, true)
    alias sort_index argsort

    # Where each of +values+ would go among these elements, which must be sorted.
    # @param side [Symbol] +:left+ or +:right+ of its equals
    # @return [NDArray, Integer] of +:long+
    def searchsorted(values, side: :left)
      places = places_of(alike(values), Check.choice(side, { left: false, right: true }, "side:"))
      values.is_a?(Numeric) ? places.item : places
    end

    # Interpolates between the two nearest, as NumPy does. NaN wins.
    # @param fraction [Numeric, Array<Numeric>] from 0 to 1; several make a first axis
    # @return [NDArray, Numeric] as {#mean} does
    def quantile(fraction, axis: nil, keepdims: false)
      raise ArgumentError, "quantile needs a fraction" if fraction == []

      axes = Shapes.axes(axis, ndim)
      results = Quantiles.new(as_inexact, axes).at(fraction).map { |result| keepdims ? result : result.squeeze(axes) }
      fraction.is_a?(Array) ? cast_back(NDArray.stack(results)) : cast_back(Folds.result(results.first, keepdims))
    end

    # @return [NDArray, Numeric] the middle element, or the mean of the middle two
    def median(*axes, axis: nil, keepdims: false) = quantile(0.5, axis: Folds.axes(axes, axis), keepdims:)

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
      runs = Runs.new(flatten, index || inverse)
      results = [runs.values, (runs.index if index), (runs.inverse.reshape(shape) if inverse), (runs.counts if counts)]
      results.one? ? results.first : results.compact
    end

    private

    # Signed integers and unsigned longs meet only in a real, which would take neighbours for one.
    def places_of(values, is_right)
      is_mixed = integers?(self) && integers?(values) && Types.real?(NDArray.result_type(self, values))
      return Arrays.searchsorted(self, values, is_right) unless is_mixed

      least, most = Types.info(type).values_at(:min, :max)
      (values < least).where(0, (values > most).where(size, Arrays.searchsorted(self, values.cast(type), is_right)))
    end

    # Backwards, and then turned round, equals keep their order.
    def sorted(axis, is_descending, gives_positions)
      rows = axis.nil? ? flatten : self
      along = Shapes.axis(axis || 0, rows.ndim)
      result = Arrays.sort(is_descending ? rows.flip(along) : rows, along, gives_positions)
      result = gives_positions ? rows.shape[along] - 1 - result.flip(along) : result.flip(along).dup if is_descending
      axis.nil? ? result.reshape(shape) : result
    end
  end
end
