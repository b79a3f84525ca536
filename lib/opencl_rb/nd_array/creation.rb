# frozen_string_literal: true

module OpenCL
  class NDArray
    class << self
      # @param data [Array, Range, Numeric, Numo::NArray, NDArray, Buffer] or any MemoryView exporter
      # @param type [Symbol] by default the data's own: +:int+ or +:long+ for Integers, +:double+ for Floats
      # @return [NDArray] a copy, of the data's shape
      def from(data, type: nil, context: OpenCL.context)
        runtime = Runtime.for(context)
        return Arrays.from(runtime, data, type) unless data in Buffer | NDArray

        data = from_buffer(data) if data.is_a?(Buffer)
        is_here = data.context.equal?(context)
        copy = is_here ? data.dup : from_binary(data.to_binary, data.shape, type: data.type, context:)
        copy.cast(type || copy.type)
      end

      # An array over the buffer's own memory. A vector type makes a last dimension.
      # @return [NDArray]
      def from_buffer(buffer, shape: nil)
        array = Arrays.over(Runtime.for(Check.instance(buffer, Buffer, "a buffer").context), buffer)
        shape ? array.reshape(shape) : array
      end

      # @param bytes [String] the elements in row-major order
      # @return [NDArray]
      def from_binary(bytes, shape = nil, type:, context: OpenCL.context)
        array = Arrays.from_bytes(Runtime.for(context), bytes, type)
        (shape ? array.reshape(shape) : array).cast(type)
      end

      # @return [NDArray] with undefined contents
      def empty(*shape, type: :float, context: OpenCL.context) = Arrays.empty(Runtime.for(context), type, shape)

      # @return [NDArray]
      def full(shape, value, type: :float, context: OpenCL.context) = empty(*shape, type:, context:).fill(value)

      # @return [NDArray]
      def zeros(*shape, type: :float, context: OpenCL.context)
        full(Shapes.check(shape), Types.check(type) == :bool ? false : 0, type:, context:)
      end

      # @return [NDArray]
      def ones(*shape, type: :float, context: OpenCL.context)
        full(Shapes.check(shape), Types.check(type) == :bool ? true : 1, type:, context:)
      end

      # @!method empty_like(array, type: array.type)
      # @!method zeros_like(array, type: array.type)
      # @!method ones_like(array, type: array.type)
      #   @return [NDArray] of that array's shape and context
      %i[empty zeros ones].each do |name|
        define_method(:"#{name}_like") do |array, type: nil|
          array, = wrap(array)
          public_send(name, array.shape, type: type || array.type, context: array.context)
        end
      end

      # @return [NDArray]
      def full_like(array, value, type: nil) = empty_like(array, type:).fill(value)

      # @return [NDArray] lazy, from two parts that broadcast
      def complex(real, imaginary)
        Arrays.complex([real, imaginary].grep(NDArray).first || (real = from(real)), real, imaginary)
      end

      # From +start+ up to, and without, +stop+. With one argument, from 0.
      # @param type [Symbol] by default +:int+ or +:long+ for Integers, else +:float+
      # @return [NDArray]
      def arange(start, stop = nil, step = 1, type: nil, context: OpenCL.context)
        start, stop = stop ? [start, stop] : [0, start]
        [start, stop, step].each do |bound|
          raise ArgumentError, "arange needs finite numbers" unless Check.instance(bound, Numeric, "a bound").finite?
        end
        raise ArgumentError, "step cannot be zero" if step.zero?

        count = steps_before(start, stop, step)
        type ||= Types.infer([start, stop, start + (step * [count - 1, 0].max)], :float)
        Arrays.sequence(Runtime.for(context), type, count, start, step)
      end

      # +count+ evenly spaced numbers.
      # @param endpoint [Boolean] whether +last+ is one of them
      # @return [NDArray]
      def linspace(first, last, count, endpoint: true, type: :float, context: OpenCL.context)
        type = Types.check(type)
        raise TypeError, "linspace makes reals or complex numbers, not #{type.inspect}" unless Types.inexact?(type)

        steps = Check.size(count, "count") - (endpoint ? 1 : 0)
        step = (Types.fit(last, type) - Types.fit(first, type)).fdiv([steps, 1].max)
        Arrays.sequence(Runtime.for(context), type, count, first, step).tap { _1[-1] = last if endpoint && count > 1 }
      end

      # @param offset [Integer] how far above the main diagonal the ones lie
      # @return [NDArray] by default the identity matrix
      def eye(size, columns = size, offset: 0, type: :float, context: OpenCL.context)
        down, across = [size, columns].map { |side| arange(Check.size(side, "size"), context:) }
        (across - down.reshape(size, 1)).eq(Check.instance(offset, Integer, "offset:")).cast(type)
      end

      private

      # Rounding may put the last step on +stop+, or a hair before it.
      def steps_before(start, stop, step)
        steps = (stop - start).quo(step)
        epsilon = [start, stop, step].any?(Float) ? Float::EPSILON : 0
        slack = (start.abs + stop.abs + (stop - start).abs) / step.abs * epsilon
        steps.positive? ? [(steps - [slack, 0.5].min).ceil, 1].max : 0
      end
    end
  end
end
