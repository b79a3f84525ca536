# frozen_string_literal: true

module OpenCL
  class NDArray
    # Products of stacks of contiguous matrices.
    module Multiplier
      # Each item computes this many rows and columns.
      PATCH = 8

      module_function

      def clblast?(runtime, type, batch)
        Types.real?(type) && batch.empty? && !runtime.quirk?(:simulates) && BLAS.available?
      end

      def tiled(runtime, left, right, product, (rows, inner, columns))
        side = runtime.team >= 256 ? 16 : [4, Integer.sqrt(runtime.team)].min
        type = Types.real?(product.type) ? product.type : Types.wrapping(product.type)
        kernel = runtime.fixed_kernel("matmul", :matmul,
                                      T: type, T4: "#{type}4", SIDE: side, DEPTH: Types::SIZES[type] == 4 ? 16 : 8)
        down, across = [rows, columns].map { |length| (length + (side * PATCH) - 1) / (side * PATCH) }
        buffers = [product, left, right].map { |array| array.buffer.as(type) }
        runtime.launch(kernel, [*buffers, rows, inner, columns, down, across],
                       product.size / (rows * columns) * down * across * side * side, side * side)
      end
    end
    private_constant :Multiplier

    # The matrix product. A vector counts as a row on the left and a column on the right; further
    # dimensions are stacks of matrices, and broadcast.
    # @param engine [Symbol] +:clblast+ or +:tiled+; by default CLBlast where it is installed and applies
    # @return [NDArray, Numeric]
    def matmul(other, engine: nil)
      other = companion(other)
      Check.choice(engine, { nil => 0, clblast: 1, tiled: 2 }, "engine:")
      unless ndim.positive? && other.ndim.positive? && shape.last == other.shape[other.ndim == 1 ? 0 : -2]
        raise ArgumentError, "cannot multiply shapes #{shape} and #{other.shape}: the inner sizes differ"
      end
      return dot(other) if ndim == 1 && other.ndim == 1
      return dot(other, axis: -1).cast(Types.promote(type, other.type)) if other.ndim == 1
      return expand_dims(0).matmul(other, engine:)[false, 0, true] if ndim == 1

      multiply_stacks(other, engine)
    end

    private

    def multiply_stacks(other, engine)
      result_type = Types.promote(type, other.type)
      work_type = Types::SIZES[result_type] < 4 ? :int : result_type
      batch = Shapes.broadcast(shape[...-2], other.shape[...-2])
      sizes = [*shape.last(2), other.shape.last]
      return NDArray.zeros(*batch, sizes.first, sizes.last, type: result_type, context:) if [*batch, *sizes].include?(0)

      left, right = [self, other].map { |array| array.cast(work_type).broadcast_to(*batch, *array.shape.last(2)) }
      product = NDArray.empty(*batch, sizes.first, sizes.last, type: work_type, context:)
      if by_clblast?(engine, work_type, batch) && [left, right].none? { |array| array.view.buffer.svm? }
        BLAS.multiply(left.buffer, right.buffer, product.buffer, sizes:)
      else
        Multiplier.tiled(@runtime, left, right, product, sizes)
      end
      product.cast(result_type)
    end

    def by_clblast?(engine, type, batch)
      return false if engine == :tiled
      return true if Multiplier.clblast?(@runtime, type, batch)

      engine && raise(UnsupportedError,
                      "engine: :clblast needs CLBlast installed, a real device, and two :float or :double matrices")
    end
  end
end
