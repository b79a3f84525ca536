# frozen_string_literal: true

module OpenCL
  module Linalg
    # The products that are composed of others.
    module Products
      module_function

      def identity(array) = NDArray.eye(array.shape[-2], type: array.type, context: array.context)

      def power(base, count)
        raise ArgumentError, "expected square matrices, not shape #{base.shape}" if base.shape[-1] != base.shape[-2]
        return identity(base).broadcast_to(base.shape).dup if count.zero?

        count.digits(2).reverse.drop(1).inject(base.dup) do |all, bit|
          bit.zero? ? all.matmul(all) : all.matmul(all).matmul(base)
        end
      end

      def vecdot(pair, axis) = vectors(pair, axis).then { |left, right| left.conj.dot(right, axis: -1) }

      def cross(pair, axis)
        pair = vectors(pair, axis)
        length = pair.first.shape.last
        raise ArgumentError, "a cross product needs vectors of 3, not of #{length}" if length != 3

        (a, b), (c, d) = pair.map { |array| [[1, 2, 0], [2, 0, 1]].map { |order| array.take(order, axis: -1) } }
        ((a * d) - (b * c)).moveaxis(-1, axis)
      end

      def tensordot(left, right, axes)
        own, others = summed_axes(axes)
        left = left.moveaxis(own, [*-own.size..-1])
        right = right.moveaxis(others, [*0...others.size])
        rows, depth = left.shape.partition.with_index { |_, axis| axis < left.ndim - own.size }
        other_depth, columns = right.shape.partition.with_index { |_, axis| axis < others.size }
        raise ArgumentError, "cannot sum sides #{depth} with #{other_depth}" if depth != other_depth

        sizes = [rows, depth, columns].map { |sides| sides.inject(1, :*) }
        left.reshape(sizes.first(2)).matmul(right.reshape(sizes.last(2))).reshape(rows + columns)
      end

      def summed_axes(axes)
        return axes.map { |list| Check.list(list, "axes:") } if axes in [_, _]

        count = Check.size(axes, "axes:").clamp(0, 33)
        [[*-count..-1], [*0...count]]
      end

      def vectors(pair, axis)
        pair = pair.map { |array| array.moveaxis(axis, -1) }
        lengths = pair.map { |array| array.shape.last }
        lengths.uniq.one? ? pair : raise(ArgumentError, "the vectors' lengths differ: #{lengths.join(" and ")}")
      end
    end
    private_constant :Products
  end
end
