# frozen_string_literal: true

module OpenCL
  class NDArray
    class << self
      # @param data [Array, Range, Numeric, Numo::NArray, NDArray, Buffer] or any MemoryView exporter
      # @param type [Symbol] by default the data's own: +:int+ or +:long+ for Integers, +:double+ for Floats
      # @return [NDArray] a copy, of the data's shape
      def from(data, type: nil, context: OpenCL.context)
        runtime = Runtime.for(context)
        type &&= Types.check(type)
        case data
        when Array then from_values(*Shapes.unnest(data) { |count| require_room(count, type, context) }, type, runtime)
        when Range then from_range(HostData.bounded(data), type, runtime)
        when Numeric, true, false then from_values([], [data], type, runtime)
        when Buffer then from(from_buffer(data), type:, context:)
        when NDArray then copy_of(data, context).then { |array| array.cast(type || array.type) }
        else from_foreign(data, context).then { |array| array.cast(type || array.type) }
        end
      end

      # An array over the buffer's own memory. A vector type makes a last dimension.
      # @return [NDArray]
      def from_buffer(buffer, shape: nil)
        scalar, lanes = Check.instance(buffer, Buffer, "a buffer").type.to_s.match(/\A(\D*)(\d*)\z/)&.captures
        unless ElementType::SCALARS.include?(scalar&.to_sym)
          advice = buffer.type == :void ? "name its type with `as`" : "pass a field of its `to_a` to OpenCL.array"
          raise TypeError, "an array cannot hold #{buffer.type}; #{advice}"
        end

        runtime = Runtime.for(buffer.context)
        memory = lanes.empty? ? buffer : buffer.as(scalar.to_sym)
        room = lanes == "3" ? 4 : lanes.to_i
        layout = lanes.empty? ? [[buffer.size], nil] : [[buffer.size, lanes.to_i], [room, 1]]
        array = Arrays.over(runtime, memory, scalar.to_sym, *layout, true)
        shape ? array.reshape(shape) : array
      end

      # @param bytes [String] the elements in row-major order
      # @return [NDArray]
      def from_binary(bytes, shape = nil, type:, context: OpenCL.context)
        runtime = Runtime.for(context)
        type = runtime.supported(type)
        buffer = context.buffer(Types.storage(type), bytes:, pooled: true)
        array = adopt(runtime, buffer, [buffer.size], type == :bool ? :uchar : type)
        (shape ? array.reshape(shape) : array).cast(type)
      end

      # @return [NDArray] with undefined contents
      def empty(*shape, type: :float, context: OpenCL.context)
        Arrays.empty(Runtime.for(context), Types.check(type), Shapes.check(shape))
      end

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
        sequence(count, start, step, type, context)
      end

      # +count+ evenly spaced numbers.
      # @param endpoint [Boolean] whether +last+ is one of them
      # @return [NDArray]
      def linspace(first, last, count, endpoint: true, type: :float, context: OpenCL.context)
        type = Types.check(type)
        raise TypeError, "linspace makes reals or complex numbers, not #{type.inspect}" unless Types.inexact?(type)

        steps = Check.size(count, "count") - (endpoint ? 1 : 0)
        step = (Types.fit(last, type) - Types.fit(first, type)).fdiv([steps, 1].max)
        sequence(count, first, step, type, context).tap { |array| array[-1] = last if endpoint && count > 1 }
      end

      # @param offset [Integer] how far above the main diagonal the ones lie
      # @return [NDArray] by default the identity matrix
      def eye(size, columns = size, offset: 0, type: :float, context: OpenCL.context)
        down, across = [size, columns].map { |side| arange(Check.size(side, "size"), context:) }
        (across - down.reshape(size, 1)).eq(Check.instance(offset, Integer, "offset:")).cast(type)
      end
    end
  end
end
