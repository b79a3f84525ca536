# frozen_string_literal: true

module OpenCL
  class Buffer < Resource
    # Reads a box out of the buffer, seen as a grid. All sizes count elements, x first.
    # @param shape [Array<Integer>] the whole grid: <tt>[width, height]</tt> or <tt>[width, height, depth]</tt>
    # @return [String] the box's rows, packed tightly
    def read_rect(shape:, size:, origin: nil, queue: nil, after: nil)
      Native::Rectangles.read(self, host_route(:read, queue, after), [shape, origin, size])
    end

    # @param data [Array, String] the box's rows, packed tightly
    # @see #read_rect
    # @return [self]
    def write_rect(data, shape:, size:, origin: nil, queue: nil, after: nil)
      Native::Rectangles.write(self, host_route(:write, queue, after), [shape, origin, size], data)
      self
    end

    # Copies a box to +to+ in +target+, which is a grid of +target_shape+.
    # @see #read_rect
    # @return [Buffer] +target+
    def copy_rect_to(target, shape:, size:, origin: nil, to: nil, target_shape: shape, queue: nil, after: nil)
      require_same_type(Check.instance(target, Buffer, "the target"))
      route = Route.for(context, queue, after)
      Native::Rectangles.copy(self, route, [shape, origin, size], target, [target_shape, to, size])
      target
    end
  end
end
