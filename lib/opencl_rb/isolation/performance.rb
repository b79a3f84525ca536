# frozen_string_literal: true

module OpenCL
  module Isolation
    class Launch
      # The helper's side of an isolated launch. The parent has checked the arguments.
      class Performance
        using Internals

        def initialize(context, program)
          @context = context
          @program = program
          @void = ElementType.for(:void).native
        end

        def run(name:, range:, blocks:, arguments:)
          @blocks = blocks.transform_values { |start, bytes| [start, @context.buffer(:void, bytes:)] }
          values = arguments.map { |kind, details, _| send(kind, details) }
          kernel = Native::Kernel.create(@program, @context.queue.native, name,
                                         [["", "unknown", "", false, nil, true, true]] * values.size, true)
          perform(kernel, values, range, arguments.map(&:last))
        end

        private

        def perform(kernel, values, range, writes)
          kernel.enqueue(nil, @context.queue.native, values, range, nil).wait(nil)
          { results: values.zip(writes).map { |value, written| value.read if written && value.respond_to?(:read) } }
        rescue DriverError => e
          { fault: "#{e.function} gave #{e.code}" }
        end

        def buffer((id, origin, size))
          start, block = @blocks.fetch(id)
          size == block.size ? block : block.sub_buffer(offset: origin - start, size:)
        end

        def image((order, type, size, layers, kind, bytes))
          return @context.image(order, type, size:, buffer: @context.buffer(:void, bytes:)) if kind == :image1d_buffer

          @context.image(order, type, size:, layers:, bytes:)
        end

        def sampler(settings) = @context.sampler(**settings)

        def device_queue(_) = DEVICE_QUEUE

        def literal(value)
          return NULL if value.nil?

          Literal.wrap(value.is_a?(String) ? Native::Literal.value(@void, value) : Native::Literal.local(@void, value),
                       :void, "")
        end
      end
    end
  end
end
