# frozen_string_literal: true

module OpenCL
  module Linalg
    # A matrix's singular value decomposition, without the values that are only rounding error.
    class LeastSquares
      def self.check_tolerance(rtol)
        return if !rtol || (Check.instance(rtol, Numeric, "rtol:").real? && rtol >= 0)

        raise ArgumentError, "rtol: must be zero or more, not #{rtol}"
      end

      def self.significant(values, matrix, rtol)
        rtol ||= matrix.shape.last(2).max * NDArray.type_info(values.type)[:epsilon]
        values > values[false, 0...values.shape.last.clamp(0, 1)] * rtol
      end

      def self.rank(matrix, rtol)
        check_tolerance(rtol)
        significant(Linalg.svdvals(widened(matrix)), matrix, rtol).sum(-1)
      end

      # With the epsilon of halves, a long side would leave no value standing.
      def self.widened(matrix) = matrix.type == :half ? matrix.cast(:float) : matrix

      def initialize(matrix, rtol)
        LeastSquares.check_tolerance(rtol)
        @matrix = matrix
        left, @values, right = Linalg.svd(LeastSquares.widened(matrix), full_matrices: false)
        @left, @right = [left, right].map { |factor| factor.matrix_transpose.conj }
        @scales = LeastSquares.significant(@values, matrix, rtol).where(@values.reciprocal, 0)
      end

      def inverse = (@right * @scales.expand_dims(-2)).matmul(@left)

      def fit(sides)
        columns = sides.ndim == 1 ? sides.expand_dims(1) : sides
        solution = @right.matmul(@left.matmul(columns) * @scales.expand_dims(-1))
        residuals = (columns - @matrix.matmul(solution)).abs2.sum(-2)
        [sides.ndim == 1 ? solution.squeeze(-1) : solution, residuals, @scales.count_nonzero(-1), @values]
      end
    end
    private_constant :LeastSquares
  end
end
