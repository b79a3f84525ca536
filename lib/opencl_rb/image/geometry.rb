# frozen_string_literal: true

module OpenCL
  # An image's kind and sides. An array's layers count as one more side.
  class ImageGeometry
    # Each with its code, and the device queries that limit its sides.
    KINDS = {
      image1d: [0x10F4, %i[image2d_max_width]],
      image1d_buffer: [0x10F6, %i[image_max_buffer_size]],
      image1d_array: [0x10F5, %i[image2d_max_width image_max_array_size]],
      image2d: [0x10F1, %i[image2d_max_width image2d_max_height]],
      image2d_array: [0x10F3, %i[image2d_max_width image2d_max_height image_max_array_size]],
      image3d: [0x10F2, %i[image3d_max_width image3d_max_height image3d_max_depth]]
    }.freeze

    attr_reader :kind, :size, :layers, :sides

    def initialize(size, layers, over_buffer)
      @size = Check.sizes(size, "size:").freeze
      @layers = layers
      @sides = [*@size, *([layers] if layers)].map { |side| Check.positive(side, "each side of an image") }
      @kind = :"image#{@size.size}d#{"_array" if layers}#{"_buffer" if over_buffer && @size.size == 1}"
      raise ArgumentError, "an image array has one or two dimensions" unless KINDS.key?(kind) || over_buffer
      return unless over_buffer && (layers || @size.size > 2)

      raise ArgumentError, "an image over a buffer has one or two dimensions, and no layers"
    end

    def code = KINDS[kind].first

    def extent = padded(sides, 1)

    def require_fit(device)
      limits = KINDS[kind].last.map { |query| device.public_send(query) }
      return if sides.zip(limits).all? { |side, limit| side <= limit }

      raise ArgumentError, "an #{kind} of #{sides} exceeds #{device.name}'s largest, #{limits}"
    end

    # @return [Array(Array, Array)] the origin and size in three dimensions; by default, to the far corner
    def region(origin, size)
      origin = origin ? coordinates(origin, "origin:") : [0] * sides.size
      size = size ? coordinates(size, "size:") : sides.zip(origin).map { |side, start| side - start }
      unless sides.zip(origin, size).all? { |side, start, length| length.positive? && start + length <= side }
        raise IndexError, "a region of #{size} at #{origin} does not fit an image of #{sides}"
      end

      [padded(origin, 0), padded(size, 1)]
    end

    def corner(origin) = padded(origin ? coordinates(origin, "to:") : [], 0)

    private

    def padded(list, filler) = list + ([filler] * (3 - list.size))

    def coordinates(value, name)
      Check.sizes(value, name).tap do |list|
        if list.size != sides.size
          raise ArgumentError, "#{name} needs #{sides.size} numbers for this #{kind}, not #{list}"
        end
      end
    end
  end
  private_constant :ImageGeometry
end
