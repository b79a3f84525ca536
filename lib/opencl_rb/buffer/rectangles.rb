# frozen_string_literal: true

module OpenCL
  class Buffer < Resource
    # Reads a box out of the buffer, seen as a grid. All sizes count elements, x first.
    # @param shape [Array<Integer>] the whole grid: <tt>[width, height]</tt> or <tt>[width, height, depth]</tt>
    # @return [String] the box's rows, packed tightly
    def read_rect(shape:, size:, origin: nil, queue: nil, after: nil)
      rect = rectangle(shape, origin, size)
      size.include?(0) ? "".b : Native::Buffer.read_rect(self, host_route(:read, queue, after), rect)
    end

    # @param data [Array, String] the box's rows, packed tightly
    # @see #read_rect
    # @return [self]
    def write_rect(data, shape:, size:, origin: nil, queue: nil, after: nil)
      rect = rectangle(shape, origin, size)
      bytes = HostData.for(data, @element).filling(size.inject(:*))
      Native::Buffer.write_rect(self, host_route(:write, queue, after), rect, bytes) unless size.include?(0)
      self
    end

    # Copies a box to +to+ in +target+, which is a grid of +target_shape+.
    # @see #read_rect
    # @return [Buffer] +target+
    def copy_rect_to(target, shape:, size:, origin: nil, to: nil, target_shape: shape, queue: nil, after: nil)
      require_same_type(Check.instance(target, Buffer, "the target"))
      rects = [rectangle(shape, origin, size), target.rectangle(target_shape, to, size)]
      return target if size.include?(0)

      Native::Buffer.copy_rect(self, Route.for(context, queue, after), rects[0], target, rects[1])
      target
    end

    protected

    def rectangle(shape, origin, box)
      shape, box = { "shape:" => shape, "size:" => box }.map do |name, sides|
        Check.sizes(Check.instance(sides, Array, name), name)
      end
      origin = origin ? Check.sizes(origin, "origin:") : [0] * shape.size
      unless box.size == shape.size && origin.size == shape.size
        raise ArgumentError, "shape: #{shape}, origin: #{origin} and size: #{box} must have as many dimensions"
      end

      Check.span(0, shape.inject(:*), size)
      unless shape.zip(origin, box).all? { |side, start, length| start + length <= side }
        raise IndexError, "a box of #{box} at #{origin} does not fit a grid of #{shape}"
      end

      row, rows = region(shape)
      [[[origin[0] * @element.bytesize, origin[1] || 0, origin[2] || 0], region(box)], row, row * rows]
    end

    private

    def region(sides) = [sides[0] * @element.bytesize, sides[1] || 1, sides[2] || 1]
  end
end
