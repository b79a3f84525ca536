# frozen_string_literal: true

module OpenCL
  class NDArray
    # Sorts along +axis+, or all elements in row-major order. Stable; NaN comes last.
    # @return [NDArray] of the same shape
    def sort(axis: nil) = sorted(axis, gives_positions: false)

    # @return [NDArray] of +:long+: the positions that {#sort} takes its elements from
    def argsort(axis: nil) = sorted(axis, gives_positions: true)
    alias sort_index argsort

    # The +count+ largest along +axis+, or of all elements in row-major order. The largest comes first, and of equals
    # the earlier. NaN is larger than any number.
    # @param smallest [Boolean] take the smallest, and put that first
    # @return [Array(NDArray, NDArray)] the values, and their positions, of +:long+
    def topk(count, axis: nil, smallest: false)
      return flatten.topk(count, axis: 0, smallest:) if axis.nil?

      Arrays.topk(self, Shapes.axis(axis, ndim), Check.size(count, "the count"), !smallest)
    end

    # The distinct elements, sorted. All NaNs count as one.
    # @param counts [Boolean] also give how often each occurs
    # @return [NDArray, Array(NDArray, NDArray)]
    def unique(counts: false)
      sorted = flatten.sort
      starts = NDArray.ones(size, type: :bool, context:)
      starts[1..] = sorted[1..].ne(sorted[...-1]) & ~sorted[...-1].isnan if size > 1
      positions = starts.nonzero
      values = sorted.take(positions).eval
      counts ? [values, positions.concatenate([size]).then { |bounds| bounds[1..] - bounds[...-1] }] : values
    end

    private

    def sorted(axis, gives_positions:)
      return Arrays.sort(flatten, 0, gives_positions).reshape(shape) if axis.nil?

      Arrays.sort(self, Shapes.axis(axis, ndim), gives_positions)
    end
  end
end
