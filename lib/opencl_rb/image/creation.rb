# frozen_string_literal: true

module OpenCL
  class Image < Resource
    using Internals

    class << self
      private

      def formats(context, kind, access)
        Features.require(:images, context.devices)
        code, = Check.choice(kind, Geometry::KINDS, "kind:")
        supported = Native::Memory.image_formats(context.native, Allocator.flags(access), code)
        supported.map { |codes| Format.names(*codes) }.select(&:all?).uniq
      end

      def create(context, channels, data, size:, layers:, buffer:, access:)
        format = Format.new(*channels)
        geometry = Geometry.new(size, layers, buffer)
        require_support(context, format, geometry, access)
        require_backing(context, format, geometry, buffer, data) if buffer
        native = Allocator.retrying(context) do
          Native::Memory.image(context.native, [geometry.code, *format.codes, *geometry.extent],
                               Allocator.flags(access), buffer&.native)
        end
        Scope.prepare(new(context, native, format, geometry)) do |image|
          image.write(data || ("\0" * image.bytesize)) unless buffer
        end
      end

      def require_support(context, format, geometry, access)
        unless formats(context, geometry.kind, access).include?(format.to_a)
          raise UnsupportedError, "#{context.device.name} does not support #{geometry.kind} images of " \
                                  "#{format.to_a.join(", ")}; OpenCL.image_formats lists what it does"
        end

        context.devices.each { |device| geometry.require_fit(device) }
      end

      def require_backing(context, format, geometry, buffer, data)
        raise ArgumentError, "an image over a buffer takes its pixels from the buffer" if data

        needed = geometry.sides.inject(format.pixel_size, :*)
        if Check.instance(buffer, Buffer, "buffer:").bytesize < needed
          raise IndexError, "the image needs #{needed} bytes, but the buffer has #{buffer.bytesize}"
        end
        return if geometry.size.one?

        Features.require(:image2d_from_buffer, context.devices)
        step = context.devices.map { |device| device.image_pitch_alignment || 1 }.push(1).max
        return unless (geometry.size[0] % step).positive?

        raise ArgumentError, "an image over a buffer needs a width that is a multiple of #{step}"
      end
    end
  end
end
