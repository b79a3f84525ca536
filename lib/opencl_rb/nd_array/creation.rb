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
          advice = buffer.type == :void ? "name its type with `as`" : "pass its numbers to OpenCL.array, from `to_a`"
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
        raise TypeError, "linspace makes :float or :double, not #{type.inspect}" unless Types.inexact?(type)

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

      private

      # For a new buffer, which nothing else will use.
      def adopt(runtime, buffer, shape, type = buffer.type)
        Arrays.over(runtime, buffer, type, Shapes.check(shape), nil, false)
      ensure
        buffer.release
      end

      # Rounding may put the last step on +stop+, or a hair before it.
      def steps_before(start, stop, step)
        steps = (stop - start).quo(step)
        epsilon = [start, stop, step].any?(Float) ? Float::EPSILON : 0
        slack = (start.abs + stop.abs + (stop - start).abs) / step.abs * epsilon
        steps.positive? ? [(steps - [slack, 0.5].min).ceil, 1].max : 0
      end

      def copy_of(array, context)
        if array.context.equal?(context)
          array.dup
        else
          from_binary(array.to_binary, array.shape, type: array.type, context:)
        end
      end

      def from_values(shape, values, type, runtime)
        type = runtime.supported(type || Types.infer(values, runtime.real))
        values = values.map { |value| Types.fit(value, :bool) } if type == :bool
        values = values.map { |value| Check.instance(value, Numeric, "each element").rect } if Types.complex?(type)
        adopt(runtime, runtime.context.buffer(Types.storage(type), values, pooled: true), shape, type)
      end

      def require_room(count, type, context)
        bytes = count * Types::SIZES[Types.check(type || :bool)]
        Native::Context.require_allowed(context, [bytes, Check::LARGEST_SIZE].min)
      end

      def from_range(range, type, runtime)
        return from_values([range.size], range.first(1), type, runtime) if range.size.zero? || type == :bool

        from_values([range.size], range, type || Types.infer(range.minmax, runtime.real), runtime)
      end

      def from_foreign(data, context)
        return from_numo(data, context) if NumoBridge.array?(data)

        type, shape, bytes = HostData.memory_view(data)
        return from_binary(bytes, shape, type:, context:) if bytes

        raise TypeError, "cannot make an array from #{Check.describe(data)}; for raw bytes use from_binary"
      end

      def from_numo(data, context)
        type = NumoBridge.complex_type_of(data)
        return from_binary(NumoBridge.bytes_of(data), data.shape, type:, context:) if type

        array = adopt(Runtime.for(context), context.buffer(NumoBridge.type_of(data), data, pooled: true), data.shape)
        data.is_a?(::Numo::Bit) ? array.cast(:bool) : array
      end

      def sequence(count, start, step, type, context)
        runtime = Runtime.for(context)
        type = runtime.supported(type)
        raise TypeError, "a sequence is of numbers, not :bool" if type == :bool

        span = Types.require_span(step * [Shapes.check(count).first - 1, 0].max, runtime.real)
        [start, start + span].each { |bound| Types.fit(bound, type) }
        Arrays.sequence(runtime, type, count, start, count > 1 ? step : 0)
      end
    end
  end
end
