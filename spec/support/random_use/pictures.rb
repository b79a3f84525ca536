# frozen_string_literal: true

class CarefulUser < User
  # What changes an image, or copies from one.
  module Pictures
    def picture = [pick(@images), Box.within(WIDTH, WIDTH, @random)]

    def write_image
      image, box = picture
      values = numbers(box.indices.size)
      change(image, box.indices, values) { image.real.write(values, **box.keywords, **order) }
    end

    def fill_image
      image, box = picture
      value, = numbers(1)
      change(image, box.indices, [value] * box.indices.size) { image.real.fill(value, **box.keywords, **order) }
    end

    def copy_image
      source, from = picture
      target = pick(@images.reject { |other| other.shares?(source) })
      to = from.moved(WIDTH, WIDTH, @random)
      change(target, to.indices, source.values.values_at(*from.indices)) do
        source.real.copy_to(target.real, **from.keywords, to: to.origin, **order)
      end
    end

    def beside_buffer
      image, box = picture
      buffer = pick(@buffers.select { |it| !it.real.svm? && it.size >= box.indices.size })
      yield image, box, buffer, @random.rand(0..(buffer.size - box.indices.size))
    end

    def image_to_buffer
      beside_buffer do |image, box, buffer, to|
        change_span(buffer, to, image.values.values_at(*box.indices)) { image.real.copy_to(buffer.real, **box.keywords, to:, **order) }
      end
    end

    def buffer_to_image
      beside_buffer do |image, box, buffer, offset|
        change(image, box.indices, buffer.values[offset, box.indices.size]) do
          image.real.copy_from(buffer.real, offset:, **box.keywords, **order)
        end
      end
    end
  end
end
