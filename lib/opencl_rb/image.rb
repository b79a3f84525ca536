# frozen_string_literal: true

module OpenCL
  # Pixels in one to three dimensions. Regions are given x first; an array's layer comes last.
  # @see Context#image
  class Image < Resource
    Factory.offer(method(:new))

    def initialize(context, native, format, geometry)
      super(context, native)
      @format = format
      @geometry = geometry
    end

    # @return [Symbol] such as +:rgba+
    def channel_order = @format.order

    # @return [Symbol] such as +:unorm_int8+
    def channel_type = @format.type

    # @return [Symbol] such as +:image2d+: the kernel's parameter type, without +_t+
    def kind = @geometry.kind

    # @return [Array<Integer>] the width, and the height and depth where it has them
    def size = @geometry.size

    # @return [Integer]
    def width = size[0]

    # @return [Integer] 1 where it has none
    def height = size[1] || 1

    # @return [Integer] 1 where it has none
    def depth = size[2] || 1

    # @return [Integer, nil] for an image array
    def layers = @geometry.layers

    # @return [Integer] in bytes
    def pixel_size = @format.pixel_size

    # @return [Integer] of the pixels, packed tightly
    def bytesize = @geometry.sides.inject(pixel_size, :*)

    # @return [Symbol] what kernels may do
    def access = Allocator.access_of(@native.flags)

    # Blocks.
    # @return [String] the region's rows, packed tightly
    def read(origin: nil, size: nil, queue: nil, after: nil)
      Native::Image.read(self, Route.for(context, queue, after), @geometry.region(origin, size))
    end

    # @return [Array] the region's pixels as stored, row after row; each an Array, if of several channels
    def to_a(origin: nil, size: nil, queue: nil, after: nil) = @format.unpack(read(origin:, size:, queue:, after:))

    # Blocks.
    # @param data [String, Array] as {#read} or {#to_a} gives it
    # @return [self]
    def write(data, origin: nil, size: nil, queue: nil, after: nil)
      region = @geometry.region(origin, size)
      Native::Image.write(self, Route.for(context, queue, after), region, @format.pack(data, region.last.inject(:*)))
      self
    end

    # @param colour [Array, Numeric] red, green, blue and alpha as a kernel writes them: 0.0 to 1.0 for +unorm+
    # @return [self]
    def fill(colour, origin: nil, size: nil, queue: nil, after: nil)
      route = Route.for(context, queue, after)
      Native::Image.fill(self, route, @geometry.region(origin, size), @format.colour(colour))
      self
    end

    # @param target [Image, Buffer]
    # @param to [Array<Integer>, Integer] the corner in an image, or the offset in a buffer
    # @return [Image, Buffer] +target+
    def copy_to(target, origin: nil, size: nil, to: nil, queue: nil, after: nil)
      request = [Route.for(context, queue, after), @geometry.region(origin, size)]
      return target.tap { exchange(request, target, to || 0, true) } if target.is_a?(Buffer)

      unless Check.instance(target, Image, "the target").format.to_a == format.to_a
        raise TypeError, "cannot copy #{format.to_a.join(" ")} pixels to a #{target.format.to_a.join(" ")} image"
      end

      Native::Image.copy(self, *request, target, target.geometry.corner(to))
      target
    end

    # Fills a region from tightly packed pixels in +buffer+.
    # @return [self]
    def copy_from(buffer, offset: 0, origin: nil, size: nil, queue: nil, after: nil)
      exchange([Route.for(context, queue, after), @geometry.region(origin, size)],
               Check.instance(buffer, Buffer, "the source"), offset, false)
      self
    end

    # @return [Image] a new image with the same pixels
    def dup
      backing = context.buffer(:void, size: bytesize, fill: nil) if kind == :image1d_buffer
      Scope.prepare(context.image(channel_order, channel_type, size:, layers:, access:, buffer: backing)) do |copy|
        copy_to(copy)
      end
    end

    # @return [Image] as {#dup}
    def clone(freeze: nil) = freeze ? dup.freeze : dup

    # @return [Integer] the +cl_mem+, lent
    def raw_handle = @native.export

    protected

    attr_reader :format, :geometry

    private

    def exchange(request, buffer, offset, to_buffer)
      element = ElementType.for(buffer.type)
      unless [:void, format.scalar.type].include?(element.scalar)
        raise TypeError, "#{channel_type} pixels are stored as #{format.scalar.name}, not #{element.name}; " \
                         "use a :#{format.scalar.name} buffer, or an image of another channel type"
      end

      Native::Image.exchange(self, *request, buffer, element.bytes_for(offset), to_buffer)
    end

    def summary = "#{kind} #{@geometry.sides.join("x")} #{channel_order} #{channel_type}"
  end
end
