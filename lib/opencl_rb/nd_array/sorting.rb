# frozen_string_literal: true

module OpenCL
  class NDArray
    # Sorts along +axis+, or all elements in row-major order. Stable; NaN comes last.
    # @return [NDArray] of the same shape
    def sort(axis: nil) = along(axis) { |length, order| sorter(length, order).keys }

    # @return [NDArray] of +:long+: the positions that {#sort} takes its elements from
    def argsort(axis: nil) = along(axis) { |length, order| sorter(length, order).positions }.cast(:long)
    alias sort_index argsort

    # The distinct elements, sorted. All NaNs count as one.
    # @param counts [Boolean] also give how often each occurs
    # @return [NDArray, Array(NDArray, NDArray)]
    def unique(counts: false)
      sorted = flatten.sort
      starts = NDArray.ones(size, type: :bool, context:)
      starts[1..] = sorted[1..].ne(sorted[...-1]) & ~sorted[...-1].isnan if size > 1
      positions = starts.nonzero
      values = sorted.gather(positions, 0)
      counts ? [values, positions.concatenate([size]).then { |bounds| bounds[1..] - bounds[...-1] }] : values
    end

    private

    def sorter(length, order)
      rows = order ? transpose(order) : self
      keys = type == :bool ? rows.ne(false) : rows.dup
      Sorter.new(@runtime, keys.view, length)
    end
  end
end
