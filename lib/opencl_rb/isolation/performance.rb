# frozen_string_literal: true

module OpenCL
  module Isolation
    class Launch
      # The helper's side of an isolated launch. The parent has checked the arguments.
      class Performance
        def initialize(context, program)
          @context = context
          @program = program
          @void = ElementType.for(:void).native
        end

        def run(name:, range:, blocks:, arguments:)
          @blocks = blocks.transform_values { |start, bytes| [start, @context.buffer(:void, bytes:)] }
          values = arguments.map { |kind, details, _| argument(kind, details) }
          description = [name, name, [Declaration::UNCHECKED] * values.size, true, false, false]
          kernel = Native::Kernel.create(@context, @program, description)
          perform(kernel, values, range, arguments.map(&:last))
        end

        private

        def perform(kernel, values, range, writes)
          kernel.enqueue(nil, @context.queue, values, [*range, false], nil).wait(nil)
          { results: values.zip(writes).map { |value, written| value.read if written && value.respond_to?(:read) } }
        rescue DriverError => e
          { fault: "#{e.function} gave #{e.code}" }
        end

        def argument(kind, details)
          case kind
          when :buffer then buffer(details)
          when :image then image(details)
          when :sampler then @context.sampler(**details)
          when :device_queue then DEVICE_QUEUE
          else literal(details)
          end
        end

        def buffer((id, origin, size))
          start, block = @blocks.fetch(id)
          size == block.size ? block : block.sub_buffer(offset: origin - start, size:)
        end

        def image((order, type, size, layers, kind, bytes))
          return @context.image(order, type, size:, buffer: @context.buffer(:void, bytes:)) if kind == :image1d_buffer

          @context.image(order, type, size:, layers:, bytes:)
        end

        def literal(value)
          return NULL if value.nil?

          native = value.is_a?(String) ? Native::Literal.value(@void, value) : Native::Literal.local(@void, value)
          Factory.make(Literal, native, :void, "")
        end
      end
    end
  end
end
