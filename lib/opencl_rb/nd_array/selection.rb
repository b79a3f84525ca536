# frozen_string_literal: true

module OpenCL
  class NDArray
    # It is lazy where the indices are known to be in range. Others are checked as they are used, which waits.
    # @param indices [Array, NDArray, Integer] negative ones count from the end; or booleans, one for each place
    # @param axis [Integer, nil] nil takes from all elements in row-major order
    # @raise [IndexError] for an index out of range
    # @return [NDArray]
    def take(indices, axis: nil)
      return flatten.take(indices, axis: 0) if axis.nil?

      axis = Shapes.axis(axis, ndim)
      list = companion(indices)
      return Arrays.take(self, masked_places(list, axis), axis, true) if list.type == :bool
      return take_within(list, axis, [indices].flatten.minmax) if (indices in Array | Integer) && integers?(list)

      Arrays.take(self, list, axis, false) || take_within(list, axis, list.minmax)
    end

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
      eq(Arrays.take(sorted, Arrays.searchsorted(sorted, self, false).minimum(sorted.size - 1), 0, true))
    end

    # @return [NDArray] of +:long+: the row-major positions of the true or nonzero elements
    def nonzero = Arrays.nonzero(self)

    # Counts the elements in equal bins, whose edges are NumPy's. The last bin includes its upper edge, unless
    # +range+ excludes it. NaN lies in no range.
    # @param range [Range, Array] by default from the least element to the most
    # @return [Array(NDArray, NDArray)] the counts, of +:long+, and the +bins+ + 1 edges
    def histogram(bins: 10, range: nil)
      Check.positive(bins, "bins:", 1 << 28)
      values = as_inexact
      exclusive = range.is_a?(Range) && range.exclude_end?
      bounds = histogram_bounds(range, exclusive).each { |bound| Types.fit(bound, values.type) }.map(&:to_f)
      span = Types.require_span(bounds.last - bounds.first, runtime.real)
      is_narrow = range.nil? && type == :float && span <= Types.largest(:float)
      edges = Arrays.bin_edges(runtime, values.type, bounds, bins, is_narrow)
      values = (values < edges[-1..].reshape([])).where(values, Float::NAN) if exclusive
      [Arrays.histogram(values, edges), edges]
    end

    private

    def isin_by_pairs?(values) = values.size <= 16 || Types.complex?(NDArray.result_type(self, values))

    def integers?(list) = !list.empty? && !Types.inexact?(list.type)

    def take_within(indices, axis, bounds)
      stray = bounds.find { |index| !index.between?(-shape[axis], shape[axis] - 1) }
      raise IndexError, "index #{stray} is out of range for axis #{axis} of size #{shape[axis]}" if stray

      Arrays.take(self, indices, axis, true)
    end

    def masked_places(mask, axis)
      return mask.nonzero if mask.shape == [shape[axis]]

      raise IndexError, "a mask of shape #{mask.shape} does not fit axis #{axis} of size #{shape[axis]}"
    end

    def histogram_bounds(range, exclusive)
      bounds = range.is_a?(Range) ? [range.begin, range.end] : range
      bounds ||= empty? ? [0, 1] : as_inexact.minmax
      unless rising?(bounds, exclusive ? :< : :<=)
        raise ArgumentError, "a histogram needs a finite range: from low to high, not #{(range || bounds).inspect}"
      end

      bounds.first == bounds.last ? [bounds.first - 0.5, bounds.last + 0.5] : bounds
    end

    def rising?(bounds, order)
      (bounds in [Numeric, Numeric]) && bounds.all? { |bound| bound.real? && bound.finite? } && bounds.inject(order)
    end
  end
end
