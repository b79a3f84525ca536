# frozen_string_literal: true

module OpenCL
  class NDArray
    # Bins that a work-group counts in local memory.
    LOCAL_BINS = 2048
    private_constant :LOCAL_BINS

    # @param indices [Array, NDArray, Integer] negative ones count from the end; or booleans, one for each place
    # @param axis [Integer, nil] nil takes from all elements in row-major order
    # @raise [IndexError] for an index out of range
    # @return [NDArray]
    def take(indices, axis: nil)
      return flatten.take(indices, axis: 0) if axis.nil?

      axis = Shapes.axis(axis, ndim)
      gather(checked_indices(companion(indices), shape[axis], axis), axis)
    end

    # @return [NDArray] of +:long+: the row-major positions of the true or nonzero elements
    def nonzero
      index = @runtime.index_type(size)
      ranks = cast(:bool).cast(index).running(:+, 0, nil, false).buffer
      positions = @runtime.view(:long, [empty? ? 0 : ranks[-1]])
      @runtime.launch(@runtime.fixed_kernel("nonzero", :nonzero, INDEX: index), [positions.buffer, ranks, size], size)
      ranks.release
      from_view(positions)
    end

    # Counts the elements in equal bins; the last includes its upper edge, unless +range+ excludes it.
    # NaN lies in no range.
    # @param range [Range, Array] by default from the least element to the most
    # @return [Array(NDArray, NDArray)] the counts, of +:long+, and the +bins+ + 1 edges
    def histogram(bins: 10, range: nil)
      Check.positive(bins, "bins:", 1 << 28)
      values = as_real.flatten
      exclusive = range.is_a?(Range) && range.exclude_end?
      edges = NDArray.linspace(*histogram_bounds(range, exclusive), bins + 1, type: values.type, context:)
      values = (values < edges[-1..]).where(values, Float::NAN) if exclusive
      [values.count_by_parts(edges), edges]
    end

    protected

    # For indices that are known to be in range.
    def gather(indices, axis)
      result = @runtime.view(type, Shapes.check([*shape.first(axis), *indices.shape, *shape.drop(axis + 1)]))
      kernel = @runtime.fixed_kernel("take", :take,
                                     T: Types.storage(type), INDEX: @runtime.index_type(size, result.size))
      layout = [Shapes.count(shape.drop(axis + 1)), indices.size, shape[axis]]
      if result.size.positive?
        with_buffer do |memory, offset|
          @runtime.launch(kernel, [result.buffer, result.size, memory, offset, indices, *layout], result.size)
        end
      end
      from_view(result)
    end

    # The device counts in 32 bits.
    def count_by_parts(edges)
      (0...size).step(Runtime::NARROW).sum(NDArray.zeros(edges.size - 1, type: :long, context:)) do |start|
        self[start...[start + Runtime::NARROW, size].min].count_in(edges)
      end
    end

    def count_in(edges)
      bins = edges.size - 1
      counts = NDArray.zeros(bins, type: :uint, context:)
      kernel = @runtime.fixed_kernel("histogram", :histogram, T: type, LOCAL_BINS: bins <= LOCAL_BINS ? LOCAL_BINS : 0)
      items = [size, @runtime.device.max_compute_units * 8 * @runtime.team].min
      with_buffer do |memory, offset|
        @runtime.launch(kernel, [counts, memory, offset, size, edges, bins], items, @runtime.team)
      end
      counts
    end

    private

    def compress(mask) = reshape(mask.size, *shape.drop(mask.ndim)).gather(mask.nonzero, 0)

    def checked_indices(indices, side, axis)
      if indices.type == :bool
        return indices.nonzero if indices.shape == [side]

        raise IndexError, "a mask of shape #{indices.shape} does not fit axis #{axis} of size #{side}"
      end
      unless Types.integer?(indices.type) || indices.empty?
        raise TypeError, "indices must be integers, not #{indices.type}"
      end

      # A copy, so that they are still in range when they are used.
      indices = indices.dup.eval
      stray = indices.minmax.find { |index| !index.between?(-side, side - 1) } unless indices.empty?
      stray ? raise(IndexError, "index #{stray} is out of range for axis #{axis} of size #{side}") : indices.cast(:long)
    end

    def histogram_bounds(range, exclusive)
      bounds = range.is_a?(Range) ? [range.begin, range.end] : range
      bounds ||= empty? ? [0, 1] : as_real.minmax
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
