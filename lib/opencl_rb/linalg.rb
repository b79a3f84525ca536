# frozen_string_literal: true

module OpenCL
  # Linear algebra on arrays, or on Ruby's own. The axes before a matrix's two are a stack, and stacks broadcast.
  # Many small matrices are factored on the device, and any others on the host. See docs/numerics.md.
  module Linalg
    Arrays = Native::Arrays
    private_constant :Arrays

    class << self
      # @param right [NDArray] a vector, or matrices with a column for each system
      # @raise [SingularMatrixError]
      # @return [NDArray] +x+, where <tt>matrix.matmul(x)</tt> is +right+
      def solve(matrix, right)
        matrix, right = NDArray.wrap(matrix, right)
        right.ndim == 1 ? solve(matrix, right.expand_dims(1)).squeeze(-1) : Arrays.factor(:solve, matrix, right).first
      end

      # @raise [SingularMatrixError]
      # @return [NDArray]
      def inv(matrix) = matrices(matrix).then { |array| solve(array, Products.identity(array)) }

      # @return [NDArray, Numeric]
      def det(matrix) = result(factor(:det, matrix).first)

      # @return [Array] the determinant's sign, and the logarithm of its size
      def slogdet(matrix) = factor(:det, matrix).drop(1).map { |array| result(array) }

      # Reads only the lower triangle, or with +upper:+ only the upper.
      # @raise [LinalgError] unless it is positive definite
      # @return [NDArray] the triangular factor
      def cholesky(matrix, upper: false)
        upper ? cholesky(matrix_transpose(matrix)).matrix_transpose : factor(:cholesky, matrix).first
      end

      # @param mode [Symbol] +:reduced+, or +:complete+ for a square Q
      # @return [Array(NDArray, NDArray)] Q and R
      def qr(matrix, mode: :reduced)
        factor(Check.choice(mode, { reduced: :qr, complete: :complete_qr }, "mode:"), matrix)
      end

      # @param full_matrices [Boolean] whether the two factors are square
      # @return [Array(NDArray, NDArray, NDArray)] U; the singular values, the greatest first; and the adjoint of V
      def svd(matrix, full_matrices: true) = factor(full_matrices ? :complete_svd : :svd, matrix).values_at(1, 0, 2)

      # @return [NDArray] the singular values, the greatest first
      def svdvals(matrix) = factor(:svdvals, matrix).first

      # Of a symmetric or Hermitian matrix. Reads only the lower triangle.
      # @return [Array(NDArray, NDArray)] the eigenvalues, the least first, and their vectors as columns
      def eigh(matrix) = factor(:eigh, matrix)

      # @return [NDArray] the values of {eigh}
      def eigvalsh(matrix) = factor(:eigvalsh, matrix).first

      # @param rtol [Numeric] singular values up to this part of the greatest count as zero; by default, the longer
      #   side times the type's epsilon
      # @return [NDArray] the pseudo-inverse
      def pinv(matrix, rtol: nil) = Arrays.pseudo_inverse(matrices(matrix), rtol)

      # The shortest +x+ that brings <tt>matrix.matmul(x)</tt> nearest to +right+. Takes {pinv}'s keyword.
      # @return [Array] +x+, the squared size of what is left of each column, the rank, and the singular values
      def lstsq(matrix, right, rtol: nil)
        matrix, right = NDArray.wrap(matrix, right)
        if matrices(matrix).shape[-2] != right.shape[right.ndim == 1 ? 0 : -2]
          raise ArgumentError, "cannot fit shape #{matrix.shape} to shape #{right.shape}: the rows differ"
        end

        Arrays.least_squares(matrix, right, rtol)
      end

      # Takes {pinv}'s keyword.
      # @return [NDArray, Integer]
      def matrix_rank(matrix, rtol: nil) = Arrays.matrix_rank(matrices(matrix), rtol)

      # @param power [Integer] a negative one takes the inverse
      # @return [NDArray]
      def matrix_power(matrix, power)
        base = Check.instance(power, Integer, "the power").negative? ? inv(matrix) : matrices(matrix)
        Products.power(base, power.abs)
      end

      # As in NumPy: a vector's norm along one axis, a matrix's along two, and by default that of all the elements.
      # @return [NDArray, Numeric]
      def norm(array, ord: nil, axis: nil, keepdims: false)
        array, = NDArray.wrap(array)
        axes = axis.nil? ? [*0...array.ndim] : Check.list(axis, "axis:")
        return vector_norm(array, ord: ord || 2, axis:, keepdims:) if ord.nil? || axes.size == 1
        raise ArgumentError, "a norm of an order needs one axis or two, not #{axes}" if axes.size != 2

        norms = matrix_norm(array.moveaxis(axes, [-2, -1]), ord:, keepdims: true).moveaxis([-2, -1], axes)
        keepdims ? norms : result(norms.squeeze(axes))
      end

      # @param ord [Numeric] 0 counts what is not zero; an infinity gives the greatest size, or the least
      # @return [NDArray, Numeric]
      def vector_norm(array, ord: 2, axis: nil, keepdims: false)
        norms = Arrays.vector_norms(*NDArray.wrap(array), ord, axis)
        keepdims ? norms : result(norms.squeeze(axis:))
      end

      # @param ord [Symbol, Numeric] +:fro+, +:nuc+, or 1, 2 or infinity with either sign
      # @return [NDArray, Numeric]
      def matrix_norm(matrix, ord: :fro, keepdims: false)
        norms = Arrays.matrix_norms(matrices(matrix), ord)
        keepdims ? norms : result(norms.squeeze(-2, -1))
      end

      # @return [NDArray, Numeric] the sum of each matrix's diagonal
      def trace(matrix, offset: 0) = diagonal(matrix, offset:).sum(axis: -1)

      # @return [NDArray] as {NDArray#diagonal}
      def diagonal(matrix, offset: 0) = matrices(matrix).diagonal(offset)

      # @return [NDArray] a view
      def matrix_transpose(matrix) = matrices(matrix).matrix_transpose

      # @return [NDArray, Numeric] as {NDArray#matmul}
      def matmul(left, right) = NDArray.wrap(left, right).inject(:matmul)

      # @return [NDArray] each element of one times each of the other, as a matrix
      def outer(left, right) = NDArray.wrap(left, right).map(&:flatten).then { |one, other| one[true, :new] * other }

      # @return [NDArray, Numeric] the dot products along +axis+, with +left+ conjugated
      def vecdot(left, right, axis: -1) = NDArray.wrap(left, right).then { |pair| Products.vecdot(pair, axis) }

      # @return [NDArray] the cross products of vectors of three along +axis+
      def cross(left, right, axis: -1) = NDArray.wrap(left, right).then { |pair| Products.cross(pair, axis) }

      # @param axes [Integer, Array] a count of +left+'s last and +right+'s first, or a list of axes for each
      # @return [NDArray, Numeric] the sums of products along them
      def tensordot(left, right, axes: 2) = NDArray.wrap(left, right).then { result(Products.tensordot(*_1, axes)) }

      private

      def factor(task, matrix) = Arrays.factor(task, matrices(matrix), nil)

      def matrices(data)
        array, = NDArray.wrap(data)
        array.ndim > 1 ? array : raise(ArgumentError, "expected a matrix or a stack of them, not shape #{array.shape}")
      end

      def result(array) = array.ndim.zero? ? array.item : array
    end
  end
end
