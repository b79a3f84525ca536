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
      def inv(matrix) = matrices(matrix).then { |array| solve(array, identity(array)) }

      # @return [NDArray, Numeric]
      def det(matrix) = result(factor(:det, matrix).first)

      # @return [Array] the determinant's sign, and the logarithm of its size
      def slogdet(matrix) = factor(:det, matrix).drop(1).map { |array| result(array) }

      # Reads only the lower triangle, or with +upper:+ only the upper.
      # @raise [LinalgError] unless it is positive definite
      # @return [NDArray] the triangular factor
      def cholesky(matrix, upper: false)
        upper ? adjoint(cholesky(adjoint(matrices(matrix)))) : factor(:cholesky, matrix).first
      end

      # @param mode [Symbol] +:reduced+, or +:complete+ for a square Q
      # @return [Array(NDArray, NDArray)] Q and R
      def qr(matrix, mode: :reduced) = factor(Check.choice(mode, { reduced: :qr, complete: :complete_qr }, "mode:"), matrix)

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
      def pinv(matrix, rtol: nil)
        left, values, right = svd(matrix, full_matrices: false)
        (adjoint(right) * inverses(values, matrix, rtol).expand_dims(-2)).matmul(adjoint(left))
      end

      # The shortest +x+ that brings <tt>matrix.matmul(x)</tt> nearest to +right+. Takes {pinv}'s keyword.
      # @return [Array] +x+, the squared size of what is left of each column, the rank, and the singular values
      def lstsq(matrix, right, rtol: nil)
        matrix, right = NDArray.wrap(matrix, right)
        columns = right.ndim == 1 ? right.expand_dims(1) : right
        left, values, across = svd(matrix, full_matrices: false)
        scales = inverses(values, matrix, rtol)
        solution = adjoint(across).matmul(adjoint(left).matmul(columns) * scales.expand_dims(-1))
        residuals = (columns - matrix.matmul(solution)).abs2.sum(axis: -2)
        [right.ndim == 1 ? solution.squeeze(-1) : solution, residuals, scales.count_nonzero(-1), values]
      end

      # Takes {pinv}'s keyword.
      # @return [NDArray, Integer]
      def matrix_rank(matrix, rtol: nil) = significant(svdvals(matrix), matrix, rtol).sum(axis: -1)

      # @param power [Integer] a negative one takes the inverse
      # @return [NDArray]
      def matrix_power(matrix, power)
        base = Check.instance(power, Integer, "the power").negative? ? inv(matrix) : matrices(matrix)
        raise ArgumentError, "expected square matrices, not shape #{base.shape}" if base.shape[-1] != base.shape[-2]
        return identity(base).broadcast_to(base.shape).dup if power.zero?

        power.abs.digits(2).reverse.drop(1).inject(base.dup) do |all, bit|
          bit.zero? ? all.matmul(all) : all.matmul(all).matmul(base)
        end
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
        array, = NDArray.wrap(array)
        norms = like(array, Norms.of_vectors(array, ord, axis))
        keepdims ? norms : result(norms.squeeze(axis:))
      end

      # @param ord [Symbol, Numeric] +:fro+, +:nuc+, or 1, 2 or infinity with either sign
      # @return [NDArray, Numeric]
      def matrix_norm(matrix, ord: :fro, keepdims: false)
        norms = matrices(matrix).then { |array| like(array, Norms.of_matrices(array, ord)) }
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
      def outer(left, right) = NDArray.wrap(left, right).then { |one, other| one.flatten.expand_dims(1) * other.flatten }

      # @return [NDArray, Numeric] the dot products along +axis+, with +left+ conjugated
      def vecdot(left, right, axis: -1)
        left, right = vectors(left, right, axis)
        left.conj.dot(right, axis: -1)
      end

      # @return [NDArray] the cross products of vectors of three along +axis+
      def cross(left, right, axis: -1)
        pair = vectors(left, right, axis)
        raise ArgumentError, "a cross product needs vectors of 3, not #{pair[0].shape.last}" if pair[0].shape.last != 3

        (a, b), (c, d) = pair.map { |array| [[1, 2, 0], [2, 0, 1]].map { |order| array.take(order, axis: -1) } }
        ((a * d) - (b * c)).moveaxis(-1, axis)
      end

      # @param axes [Integer, Array] a count of +left+'s last and +right+'s first, or a list of axes for each
      # @return [NDArray, Numeric] the sums of products along them
      def tensordot(left, right, axes: 2)
        left, right = NDArray.wrap(left, right)
        own, others = axes.is_a?(Array) ? axes : [[*-Check.size(axes, "axes:").clamp(0, 33)..-1], [*0...axes.clamp(0, 33)]]
        own, others = [own, others].map { |list| Check.list(list, "axes:") }
        left = left.moveaxis(own, [*-own.size..-1])
        right = right.moveaxis(others, [*0...others.size])
        depth = left.shape.last(own.size)
        raise ArgumentError, "cannot sum sides #{depth} with #{right.shape.first(others.size)}" if depth != right.shape.first(others.size)

        rows, columns = [left.shape.first(left.ndim - own.size), right.shape.drop(own.size)]
        sizes = [rows, depth, columns].map { |sides| sides.inject(1, :*) }
        result(left.reshape(sizes.first(2)).matmul(right.reshape(sizes.last(2))).reshape(rows + columns))
      end

      private

      def factor(task, matrix) = Arrays.factor(task, matrices(matrix), nil)

      def matrices(data)
        array, = NDArray.wrap(data)
        array.ndim > 1 ? array : raise(ArgumentError, "expected a matrix or a stack of them, not shape #{array.shape}")
      end

      def vectors(left, right, axis)
        pair = NDArray.wrap(left, right).map { |array| array.moveaxis(axis, -1) }
        lengths = pair.map { |array| array.shape.last }
        lengths.uniq.one? ? pair : raise(ArgumentError, "the vectors' lengths differ: #{lengths.join(" and ")}")
      end

      def result(array) = array.ndim.zero? ? array.item : array

      def like(array, norms) = array.type == :half ? norms.cast(:half) : norms

      def identity(array) = NDArray.eye(array.shape[-2], type: array.type, context: array.context)

      def adjoint(array) = array.matrix_transpose.conj

      def significant(values, matrix, rtol)
        rtol ||= matrices(matrix).shape.last(2).max * NDArray.type_info(values.type)[:epsilon]
        values > values[false, 0...values.shape.last.clamp(0, 1)] * rtol
      end

      def inverses(values, matrix, rtol) = significant(values, matrix, rtol).where(values.reciprocal, 0)
    end
  end
end
