# frozen_string_literal: true

module OpenCL
  class NDArray
    # It is lazy where the indices are known to be in range. Others are checked as they are used, which waits.
    # @param indices [Array, NDArray, Integer] negative ones count from the end; or booleans, one for each place
    # @param axis [Integer, nil] nil takes from all elements in row-major order
    # @raise [IndexError] for an index out of range
    # @return [NDArray]
    def take(indices, axis: nil) = Arrays.take(axis.nil? ? flatten : self, indices, axis.nil? ? 0 : axis)

    # Each element from its own place along +axis+, such as {#argsort} and {#topk} give. The other axes broadcast.
    # @raise [IndexError] for an index out of range
    # @return [NDArray]
    def take_along_axis(indices, axis: -1) = Arrays.take_along_axis(self, companion(indices), Shapes.axis(axis, ndim))

    # How often each of the integers from 0 up occurs, or the sum of its +weights+.
    # @param size [Integer] the count of bins; by default one more than the greatest
    # @raise [IndexError] for one that has no bin
    # @return [NDArray]
    def bincount(weights: nil, size: nil)
      Arrays.bincount(self, weights && companion(weights), size && Check.size(size, "size:"))
    end

    # @return [NDArray] booleans: where it equals any of +values+
    def isin(values)
      values = alike(values).flatten
      return expand_dims(-1).eq(values).any?(axis: -1, keepdims: true).squeeze(-1) if isin_by_pairs?(values)

      sorted = values.sort
      eq(Arrays.take(sorted, sorted.searchsorted(self).minimum(sorted.size - 1), 0, true))
    end

    # @return [NDArray] of +:long+: the row-major positions of the true or nonzero elements
    def nonzero = Arrays.nonzero(self)

    # Counts the elements in equal bins, whose edges are NumPy's. The last bin includes its upper edge, unless
    # +range+ excludes it. NaN lies in no range.
    # @param range [Range, Array] by default from the least element to the most
    # @return [Array(NDArray, NDArray)] the counts, of +:long+, and the +bins+ + 1 edges
    def histogram(bins: 10, range: nil) = Arrays.histogram(as_inexact, bins, range, type == :float)

    private

    # Complex numbers have no order.
    def isin_by_pairs?(values) = values.size <= 16 || Types.complex?(NDArray.result_type(self, values))
  end
end
