# frozen_string_literal: true

module OpenCL
  # Pixels in one to three dimensions. Regions are given x first; an array's layer comes last.
  # @see Context#image
  class Image < Resource
    Factory.offer(method(:new))

    # @return [Symbol] such as +:rgba+
    attr_reader :channel_order
    # @return [Symbol] such as +:unorm_int8+
    attr_reader :channel_type
    # @return [Symbol] such as +:image2d+: the kernel's parameter type, without +_t+
    attr_reader :kind
    # @return [Array<Integer>] the width, and the height and depth where it has them
    attr_reader :size
    # @return [Integer, nil] for an image array
    attr_reader :layers
    # @return [Integer] in bytes
    attr_reader :pixel_size

    def initialize(context, native)
      super
      (@channel_order, @channel_type), @kind, @sides, @pixel_size = Native::Image.describe(native)
      @layers = (@sides.last if kind.end_with?("array"))
      @size = (layers ? @sides[...-1] : @sides).freeze
    end

    # @return [Integer]
    def width = size[0]

    # @return [Integer] 1 where it has none
    def height = size[1] || 1

    # @return [Integer] 1 where it has none
    def depth = size[2] || 1

    # @return [Integer] of the pixels, packed tightly
    def bytesize = @sides.inject(pixel_size, :*)

    # @return [Symbol] what kernels may do
    def access = @native.access

    # Blocks.
    # @return [String] the region's rows, packed tightly
    def read(origin: nil, size: nil, queue: nil, after: nil)
      Native::Image.read(self, Route.for(context, queue, after), [origin, size])
    end

    # @return [Array] the region's pixels as stored, row after row; each an Array, if of several channels
    def to_a(origin: nil, size: nil, queue: nil, after: nil)
      Native::Image.read_values(self, Route.for(context, queue, after), [origin, size])
    end

    # Blocks.
    # @param data [String, Array] as {#read} or {#to_a} gives it
    # @return [self]
    def write(data, origin: nil, size: nil, queue: nil, after: nil)
      Native::Image.write(self, Route.for(context, queue, after), [origin, size], data)
      self
    end

    # @param colour [Array, Numeric] red, green, blue and alpha as a kernel writes them: 0.0 to 1.0 for +unorm+
    # @return [self]
    def fill(colour, origin: nil, size: nil, queue: nil, after: nil)
      Native::Image.fill(self, Route.for(context, queue, after), [origin, size], colour)
      self
    end

    # @param target [Image, Buffer]
    # @param to [Array<Integer>, Integer] the corner in an image, or the offset in a buffer
    # @return [Image, Buffer] +target+
    def copy_to(target, origin: nil, size: nil, to: nil, queue: nil, after: nil)
      request = [self, Route.for(context, queue, after), [origin, size]]
      return target.tap { Native::Image.exchange(*request, target, to || 0, true) } if target.is_a?(Buffer)

      Native::Image.copy(*request, Check.instance(target, Image, "the target"), to)
      target
    end

    # Fills a region from tightly packed pixels in +buffer+.
    # @return [self]
    def copy_from(buffer, offset: 0, origin: nil, size: nil, queue: nil, after: nil)
      Check.instance(buffer, Buffer, "the source")
      Native::Image.exchange(self, Route.for(context, queue, after), [origin, size], buffer, offset, false)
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

    private

    def summary = "#{kind} #{@sides.join("x")} #{channel_order} #{channel_type}"
  end
end
