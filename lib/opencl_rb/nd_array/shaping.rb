# frozen_string_literal: true

module OpenCL
  class NDArray
    # Joins arrays along an existing axis.
    # @return [NDArray]
    def self.concatenate(arrays, axis: 0)
      first, *others = Check.instance(arrays, Array, "arrays")
      raise ArgumentError, "there is nothing to concatenate" if arrays.empty?

      (first.is_a?(NDArray) ? first : from(first)).concatenate(*others, axis:)
    end

    # One side may be -1, for whatever is left.
    # @return [NDArray] a view, unless the elements must be copied to lie in order
    def reshape(*sides)
      sides = Check.list(sides, "a shape")
      known = Shapes.count(Shapes.check(sides - [-1]))
      sides = sides.map { |side| side == -1 ? size / known : side } if sides.count(-1) == 1 && known.positive?
      raise ArgumentError, "cannot reshape #{shape} to #{sides}" if sides.include?(-1) || Shapes.count(sides) != size

      Arrays.reshape(self, Shapes.check(sides))
    end

    # @return [NDArray] a view of one dimension, unless the elements must be copied to lie in order
    def flatten = reshape(size)

    # @param axes [Array<Integer>] the new order; by default the reverse
    # @return [NDArray] a view
    def transpose(*axes) = Arrays.permute(self, (Shapes.axes(axes, ndim) unless axes.empty?))

    # @return [NDArray] a view with a new axis of size 1
    def expand_dims(axis) = self[*[true] * Shapes.axis(axis, ndim + 1), :new]

    # @return [NDArray] a view, which cannot be written to
    def broadcast_to(*sides) = Arrays.broadcast(self, Shapes.check(sides))

    # @return [NDArray] this array and +others+, joined along +axis+
    def concatenate(*others, axis: 0)
      axis = Shapes.axis(axis, ndim)
      parts = [self, *others.map { |other| companion(other) }]
      sides = joined_shape(parts, axis)
      result = NDArray.empty(sides, type: Arrays.common_type(self, parts), context:)
      parts.inject(0) do |start, part|
        (start + part.shape[axis]).tap { |stop| result[*[true] * axis, start...stop] = part }
      end
      result
    end

    private

    def joined_shape(parts, axis)
      odd = parts.find do |part|
        part.ndim != ndim || part.shape.each_index.any? { |other| other != axis && part.shape[other] != shape[other] }
      end
      raise ArgumentError, "cannot concatenate shapes #{shape} and #{odd.shape} along axis #{axis}" if odd

      shape.dup.tap { |sides| sides[axis] = parts.sum { |part| part.shape[axis] } }
    end
  end
end
