# frozen_string_literal: true

module OpenCL
  module Linalg
    # Norms along axes, which stay at size 1. The elements are scaled first, so that no power overflows or vanishes.
    module Norms
      INFINITY = Float::INFINITY

      module_function

      def of_vectors(array, order, axis)
        sizes = sizes_of(array)
        case order
        when 0 then sizes.ne(0).sum(axis:, keepdims: true).cast(sizes.type)
        when 1 then sizes.sum(axis:, keepdims: true)
        when INFINITY then largest(sizes, axis)
        when -INFINITY then sizes.min(axis:, keepdims: true)
        when Integer, Float, Rational then of_powers(sizes, order, axis)
        else raise ArgumentError, "a vector's norm has a real order, not #{Check.excerpt(order)}"
        end
      end

      def of_matrices(array, order)
        case order
        when :fro then of_vectors(array, 2, [-2, -1])
        when :nuc then of_vectors(Linalg.svdvals(array), 1, -1).expand_dims(-1)
        when 2, -2 then of_vectors(Linalg.svdvals(array), order * INFINITY, -1).expand_dims(-1)
        when 1, -1 then of_vectors(of_vectors(array, 1, -2), order * INFINITY, -1)
        when INFINITY, -INFINITY then of_vectors(of_vectors(array, 1, -1), order, -2)
        else raise ArgumentError, "a matrix's norm has the order :fro, :nuc, or 1, 2 or infinity with either sign"
        end
      end

      def of_powers(sizes, order, axis)
        scale = order.positive? ? largest(sizes, axis) : sizes.min(axis:, keepdims: true)
        scale = (scale.isfinite & scale.ne(0)).where(scale, 1)
        sums = ((sizes / scale)**order).sum(axis:, keepdims: true)
        (order == 2 ? sums.sqrt : sums**(1.0 / order)) * scale
      end

      def largest(sizes, axis) = sizes.empty? ? sizes.sum(axis:, keepdims: true) : sizes.max(axis:, keepdims: true)

      def sizes_of(array)
        return array.abs if array.type in :float | :double | :cfloat | :cdouble

        (array.type == :half ? array.cast(:float) : array * 1.0).abs
      end
    end
    private_constant :Norms
  end
end
