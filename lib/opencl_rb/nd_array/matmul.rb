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
      wrap(first, *others).then { |arrays| Arrays.einsum(arrays.first, subscripts, arrays) }
    end

    # Along the last axis, or the last two for a matrix of weights. There are zeros around the array.
    # @param mode [Symbol] +:full+; +:same+, for the array's own shape; or +:valid+, where they overlap wholly
    # @return [NDArray]
    def convolve(weights, mode: :full) = Arrays.convolve(self, alike(weights), mode)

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
  end
end
