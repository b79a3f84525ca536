# frozen_string_literal: true

class CarefulUser < User
  # What checks values, at once or later.
  module Reads
    def reading
      buffer = pick(@buffers)
      part = span(buffer)
      expect(interruptibly { yield buffer.real, part }, slice(buffer.values, part))
    end

    def read = reading { |buffer, part| flip ? buffer.to_a(**part, **order) : buffer.read(**part, **order).unpack("l*") }

    def read_by_pinned
      reading { |buffer, part| context.pinned(:int, size: part[:size]) { |into| buffer.read_async(**part, into:, **order) && into.to_a } }
    end

    def read_mapped = reading { |buffer, part| buffer.mapped(:read, **part, **order, &:to_a) }

    def read_box
      buffer, shape = grid
      box = Box.within(*shape, @random)
      expect(interruptibly { buffer.real.read_rect(shape:, **box.keywords, **order).unpack("l*") }, buffer.values.values_at(*box.indices))
    end

    def read_image
      image, box = picture
      expect(interruptibly { image.real.to_a(**box.keywords, **order) }, image.values.values_at(*box.indices))
    end

    def promising
      buffer = pick(@buffers)
      part = span(buffer)
      keep(@promises, [slice(buffer.values, part), interruptibly { yield buffer.real, part }, buffer, @action])
    end

    def read_later = promising { |buffer, part| buffer.read_async(**part, **order).then { |read| -> { (flip ? read : read.dup).to_a } } }

    def snapshot
      promising do |buffer, part|
        snapshot = buffer.snapshot(**part)
        -> { snapshot.place.then { |memory, offset| memory.to_a(offset:, size: part[:size]) } }
      end
    end

    def lazy_array
      buffer = pick(@buffers)
      doubled = interruptibly { OpenCL::NDArray.from_buffer(buffer.real) * 2 }
      keep(@promises, [buffer.values.map { |value| value * 2 }, -> { doubled.to_a }, buffer, @action])
    end

    def redeem
      want, fetch, _, maker = pick(@promises)
      expect(interruptibly { fetch.call }, want, "what #{maker} promised")
    end
  end
end
