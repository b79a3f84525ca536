# frozen_string_literal: true

module OpenCL
  class NDArray
    ENGINES = { nil => :tiled, tiled: :tiled, clblast: :clblast }.freeze
    private_constant :ENGINES

    # Einstein's notation, as NumPy has it. It is lazy, and its products are {#matmul}'s.
    # @example
    #   NDArray.einsum("bhqd,bhkd->bhqk", queries, keys)
    # @return [NDArray, Numeric]
    def self.einsum(subscripts, first, *others)
      arrays = wrap(first, *others)
      Folds.result(Arrays.einsum(arrays.first, Check.string(subscripts, "subscripts"), arrays), false)
    end

    # Along the last axis, or the last two for a matrix of weights. There are zeros around the array.
    # @param mode [Symbol] +:full+; +:same+, for the array's own shape; or +:valid+, where they overlap wholly
    # @return [NDArray]
    def convolve(weights, mode: :full)
      Check.choice(mode, { full: true, same: true, valid: true }, "mode:")
      Arrays.convolve(self, alike(weights), mode)
    end

    # As {#convolve}, with the weights conjugated and not flipped.
    # @return [NDArray]
    def correlate(weights, mode: :valid) = convolve(alike(weights).flip.conj, mode:)

    # The matrix product. A vector counts as a row on the left and a column on the right; further
    # dimensions are stacks of matrices, and broadcast. It is lazy, and takes in the elementwise work that follows.
    # @param engine [Symbol] +:tiled+, the gem's own and the default; or +:clblast+, which runs at once
    # @return [NDArray, Numeric]
    def matmul(other, engine: nil)
      return Arrays.matmul(self, other) if engine.nil? && other.is_a?(NDArray) && ndim > 1 && other.ndim > 1

      multiply(companion(other), Check.choice(engine, ENGINES, "engine:"))
    end

    private

    def multiply(other, engine)
      unless ndim.positive? && other.ndim.positive? && shape.last == other.shape[other.ndim == 1 ? 0 : -2]
        raise ArgumentError, "cannot multiply shapes #{shape} and #{other.shape}: the inner sizes differ"
      end
      return ndim == 1 ? dot(other) : Arrays.matmul(self, other.expand_dims(1))[false, 0] if other.ndim == 1
      return expand_dims(0).matmul(other, engine:)[false, 0, true] if ndim == 1

      engine == :tiled || empty? || other.empty? ? Arrays.matmul(self, other) : by_clblast(other)
    end

    def by_clblast(other)
      type = Arrays.common_type(self, [self, other])
      unless (type in :float | :double) && [ndim, other.ndim].all?(2) && BLAS.available? &&
             !Native.has_quirk(context.device, :simulates)
        raise UnsupportedError, "engine: :clblast needs CLBlast installed, a real device, " \
                                "and two :float or :double matrices"
      end

      sizes = [*shape, other.shape.last]
      Native::Buffer.require_clblast_sizes(sizes)
      factors = [self, other].map { |array| array.cast(type).then { |it| (it.buffer.svm? ? it.dup : it).buffer } }
      NDArray.empty(sizes.first, sizes.last, type:, context:).tap { |it| BLAS.multiply(*factors, it.buffer, sizes:) }
    end
  end
end
