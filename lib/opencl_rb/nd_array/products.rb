# frozen_string_literal: true

module OpenCL
  # Products with vectors, and by CLBlast.
  class NDArray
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
