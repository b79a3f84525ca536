# frozen_string_literal: true

module OpenCL
  class NDArray
    class << self
      # Joins arrays along an existing axis.
      # @return [NDArray]
      def concatenate(arrays, axis: 0)
        first, *others = to_join(arrays)
        first.concatenate(*others, axis:)
      end

      # Joins arrays of one shape along a new axis.
      # @return [NDArray]
      def stack(arrays, axis: 0)
        first, *others = to_join(arrays)
        odd = others.find { |other| other.shape != first.shape }
        raise ArgumentError, "cannot stack shapes #{first.shape} and #{odd.shape}" if odd

        concatenate([first, *others].map { |array| array.expand_dims(axis) }, axis:)
      end

      # @return [Array<Integer>] the shape that they broadcast to
      def broadcast_shapes(*shapes) = Arrays.broadcast_shapes(shapes.map { |shape| Shapes.check(shape) })

      # @return [Array<NDArray>] views of one shape, which cannot be written to
      def broadcast_arrays(*arrays)
        arrays = wrap(*arrays)
        shape = broadcast_shapes(*arrays.map(&:shape))
        arrays.map { |array| array.broadcast_to(shape) }
      end

      # @param indexing [Symbol] +:xy+ lays the first vector along rows, as a picture's x; +:ij+ down columns
      # @return [Array<NDArray>] each vector as a view of the whole grid, which cannot be written to
      def meshgrid(*vectors, indexing: :xy)
        axes = [*vectors.each_index]
        axes[0, 2] = 1, 0 if Check.choice(indexing, { xy: true, ij: false }, "indexing:") && axes.size > 1
        lines = wrap(*vectors).zip(axes).map { |line, axis| line.reshape(line.size, *[1] * (axes.size - axis - 1)) }
        broadcast_arrays(*lines)
      end

      private

      def to_join(arrays)
        raise ArgumentError, "there is nothing to concatenate" if Check.instance(arrays, Array, "arrays").empty?

        wrap(*arrays)
      end
    end

    # One side may be -1, for whatever is left.
    # @return [NDArray] a view, unless the elements must be copied to lie in order
    def reshape(*sides) = Arrays.reshape(self, sides)

    # @return [NDArray] a view of one dimension, unless the elements must be copied to lie in order
    def flatten = reshape(size)

    # @param axes [Array<Integer>] the new order; by default the reverse
    # @return [NDArray] a view
    def transpose(*axes) = Arrays.permute(self, (Shapes.axes(axes, ndim) unless axes.empty?))
    alias t transpose

    # @return [NDArray] a view with two axes swapped
    def swapaxes(one, other)
      one, other = [one, other].map { |axis| Shapes.axis(axis, ndim) }
      transpose(Array.new(ndim) { |axis| { one => other, other => one }.fetch(axis, axis) })
    end

    # @return [NDArray] a view with each matrix of a stack transposed
    def matrix_transpose = swapaxes(-2, -1)

    # @return [NDArray] a view with the axes +from+ at the places +to+
    def moveaxis(from, to)
      from, to = [from, to].map { |axes| Shapes.axes(Check.list(axes, "axes"), ndim) }
      raise ArgumentError, "cannot move #{from.size} axes to #{to.size} places" if from.size != to.size

      transpose(to.zip(from).sort.inject([*0...ndim] - from) { |order, (place, axis)| order.insert(place, axis) })
    end

    # @return [NDArray] a view with a new axis of size 1
    def expand_dims(axis) = self[*[true] * Shapes.axis(axis, ndim + 1), :new]

    # @return [NDArray] a view without these axes of size 1; by default, without any
    def squeeze(*axes, axis: nil)
      axis = Shapes.given_axes(axes, axis)
      gone = Shapes.axes(axis, ndim).select { |one| axis || shape[one] == 1 }
      raise ArgumentError, "cannot squeeze axes #{gone} of shape #{shape}" unless shape.values_at(*gone).all?(1)

      Arrays.slice(self, Array.new(ndim) { |one| gone.include?(one) ? 0 : true })
    end

    # @return [NDArray] a view that runs backwards along these axes; by default, along all
    def flip(*axes, axis: nil)
      turned = Shapes.axes(Shapes.given_axes(axes, axis), ndim)
      Arrays.slice(self, Array.new(ndim) { |one| turned.include?(one) ? (-1..).step(-1) : true })
    end

    # @param offset [Integer] how far above the main diagonal it lies
    # @return [NDArray] a view of each matrix's diagonal, along the last axis
    def diagonal(offset = 0, axes: [-2, -1])
      matrices = moveaxis(axes, [-2, -1])
      skipped = [-Check.instance(offset, Integer, "offset"), offset].zip(matrices.shape.last(2))
      Arrays.diagonal(matrices[false, *skipped.map { |count, side| (count.clamp(0, side)..) }], [ndim - 2, ndim - 1])
    end

    # @param parts [Integer, Array<Integer>] a count of equal parts, or the places at which to cut
    # @return [Array<NDArray>] views
    def split(parts, axis: 0)
      axis = Shapes.axis(axis, ndim)
      [0, *Shapes.cuts(parts, shape[axis]), shape[axis]].each_cons(2).map { |from, to| self[*[true] * axis, from...to] }
    end

    # @return [Array<NDArray>] a view of each place along +axis+, such as each row
    def unstack(axis: 0)
      axis = Shapes.axis(axis, ndim)
      Array.new(shape[axis]) { |place| Arrays.slice(self, [*[true] * axis, place]) }
    end

    # @return [NDArray] a view, which cannot be written to
    def broadcast_to(*sides) = Arrays.broadcast(self, Shapes.check(sides))

    # @return [NDArray] this array and +others+, joined along +axis+
    def concatenate(*others, axis: 0) = Arrays.concatenate(self, others, axis)
  end
end
