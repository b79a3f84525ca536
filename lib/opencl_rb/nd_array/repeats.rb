# frozen_string_literal: true

module OpenCL
  # The steps of tiling and repeating.
  class NDArray
    protected

    # Repeats a whole axis, if +depth+ is 0, or each of its places, if it is 1.
    def stretch(axis, count, depth)
      axis %= ndim
      repeated = expand_dims(axis + depth).broadcast_to(shape.dup.insert(axis + depth, count))
      repeated.dup.reshape(shape.dup.tap { |sides| sides[axis] *= count })
    end

    private

    def ends_of(counts, side)
      raise ArgumentError, "#{counts.size} counts do not fit #{side} places" unless counts.shape in [] | [1] | [^side]
      raise TypeError, "counts must be integers, not #{counts.type}" unless counts.empty? || integers?(counts)

      Check.size(counts.min, "a count") && Check.size(counts.max * side, "the repeats") unless counts.empty?
      counts.cast(:long).broadcast_to(side).cumsum
    end
  end
end
