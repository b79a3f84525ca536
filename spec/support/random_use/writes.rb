# frozen_string_literal: true

class CarefulUser < User
  # What changes a buffer.
  module Writes
    def write
      buffer = pick(@buffers)
      offset, size = span(buffer).values
      data = pick([numbers(size), (offset...offset + size)])
      way = pick(%i[write write_async])
      change_span(buffer, offset, data.to_a) { buffer.real.public_send(way, flip ? data : data.to_a.pack("l*"), offset:, **order) }
    end

    def write_by_pinned
      buffer = pick(@buffers)
      offset, size = span(buffer).values
      values = numbers(size)
      change_span(buffer, offset, values) { context.pinned(:int, values) { |pinned| buffer.real.write_async(pinned, offset:, **order) } }
    end

    def fill
      buffer = pick(@buffers)
      part = span(buffer)
      values = numbers(1) * part[:size]
      change_span(buffer, part[:offset], values) { buffer.real.fill(values.first, **part, **order) }
    end

    def copy
      source = pick(@buffers)
      part = span(source)
      target = pick(@buffers.select { |other| !other.shares?(source) && other.size >= part[:size] })
      to = @random.rand(0..(target.size - part[:size]))
      change_span(target, to, slice(source.values, part)) { source.real.copy_to(target.real, **part, to:, **order) }
    end

    def adding
      buffer = pick(@buffers)
      amount, = numbers(1)
      add = program[:add]
      change_span(buffer, 0, buffer.values.map { |value| value + amount }) do
        yield ->(way = :call, **more) { add.public_send(way, buffer.real, amount, global: buffer.size, local: 8, **more) }
      end
    end

    def launch = adding { |add| add.call(pick(%i[call call enqueue]), **order) }

    def launch_behind_user_event
      adding { |add| context.device.supports?(:user_events) ? gated(:complete) { |gate| add.call(after: gate, **order) } : add.call }
    end

    # On PoCL the commands behind a failed event run.
    def cancel
      throw :nothing_to_call if !context.device.supports?(:user_events) || context.device.platform.name.start_with?("Portable")
      buffer = pick(@buffers)
      real = buffer.real
      add = ->(**more) { program[:add].call(real, 1, global: buffer.size, local: 8, **more) }
      way = pick([->(after) { add.call(after:, **order) }, ->(after) { real.fill(1, after:, **order) },
                  ->(after) { real.write_async([1], after:, **order) }, ->(after) { context.record { add.call }.call(after:) }])
      change(buffer, [], []) { gated(:fail, &way) }
    end

    def replay = adding { |add| context.record { add.call }.call }

    def write_mapped
      buffer = pick(@buffers)
      part = span(buffer)
      values = numbers(part[:size])
      change_span(buffer, part[:offset], values) { buffer.real.mapped(:write, **part, **order) { |view| view.write(values) } }
    end

    def grid = pick(@buffers.reject { |buffer| buffer.real.svm? }).then { |buffer| [buffer, [WIDTH, buffer.size / WIDTH]] }

    def write_box
      buffer, shape = grid
      box = Box.within(*shape, @random)
      values = numbers(box.indices.size)
      change(buffer, box.indices, values) { buffer.real.write_rect(values, shape:, **box.keywords, **order) }
    end

    def copy_box
      (source, shape), (target, target_shape) = Array.new(2) { grid }
      from = Box.within(*shape, @random)
      to = from.moved(*target_shape, @random)
      throw :nothing_to_call if to.nil? || source.shares?(target)
      change(target, to.indices, source.values.values_at(*from.indices)) do
        source.real.copy_rect_to(target.real, shape:, **from.keywords, to: to.origin, target_shape:, **order)
      end
    end

    def migrate = pick(@buffers).then { |buffer| change(buffer, [], []) { buffer.real.migrate(host: flip, **order) } }
  end
end
