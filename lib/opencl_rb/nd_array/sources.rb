# frozen_string_literal: true

module OpenCL
  # How each kind of data becomes an array.
  class NDArray
    class << self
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
