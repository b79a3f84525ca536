# frozen_string_literal: true

require_relative "format"
require_relative "geometry"

module OpenCL
  # Makes an image and gives it its first pixels.
  class ImageMaker
    def initialize(context)
      @context = context
    end

    def formats(kind, access)
      Features.require(:images, @context.devices)
      code, = Check.choice(kind, ImageGeometry::KINDS, "kind:")
      supported = Native::Image.formats(@context, Allocator.flags(access), code)
      supported.map { |codes| ImageFormat.names(*codes) }.select(&:all?).uniq
    end

    def make(channels, data, size:, layers:, buffer:, access:)
      format = ImageFormat.new(*channels)
      geometry = ImageGeometry.new(size, layers, buffer)
      require_support(format, geometry, access)
      require_backing(format, geometry, buffer, data) if buffer
      native = Allocator.retrying(@context) do
        Native::Image.create(@context, [geometry.code, *format.codes, *geometry.extent], Allocator.flags(access),
                             buffer)
      end
      Scope.prepare(Factory.make(Image, @context, native, format, geometry)) do |image|
        next if buffer

        data ? image.write(data) : Native::Image.write(image, Route.for(@context), geometry.region(nil, nil), nil)
      end
    end

    private

    def require_support(format, geometry, access)
      unless formats(geometry.kind, access).include?(format.to_a)
        raise UnsupportedError, "#{@context.device.name} does not support #{geometry.kind} images of " \
                                "#{format.to_a.join(", ")}; OpenCL.image_formats lists what it does"
      end

      @context.devices.each { |device| geometry.require_fit(device) }
    end

    def require_backing(format, geometry, buffer, data)
      raise ArgumentError, "an image over a buffer takes its pixels from the buffer" if data

      needed = geometry.sides.inject(format.pixel_size, :*)
      if Check.instance(buffer, Buffer, "buffer:").bytesize < needed
        raise IndexError, "the image needs #{needed} bytes, but the buffer has #{buffer.bytesize}"
      end
      return if geometry.size.one?

      Features.require(:image2d_from_buffer, @context.devices)
      step = @context.devices.map { |device| device.image_pitch_alignment || 1 }.push(1).max
      return unless (geometry.size[0] % step).positive?

      raise ArgumentError, "an image over a buffer needs a width that is a multiple of #{step}"
    end
  end
  private_constant :ImageMaker
end
