# frozen_string_literal: true

module OpenCL
  # A channel order and a channel type.
  class ImageFormat
    # Each with its code and its number of stored channels.
    ORDERS = {
      r: [0x10B0, 1], a: [0x10B1, 1], rg: [0x10B2, 2], ra: [0x10B3, 2], rgb: [0x10B4, 3], rgba: [0x10B5, 4],
      bgra: [0x10B6, 4], argb: [0x10B7, 4], intensity: [0x10B8, 1], luminance: [0x10B9, 1], rx: [0x10BA, 2],
      rgx: [0x10BB, 3], rgbx: [0x10BC, 4], depth: [0x10BD, 1], srgb: [0x10BF, 3], srgbx: [0x10C0, 4],
      srgba: [0x10C1, 4], sbgra: [0x10C2, 4], abgr: [0x10C3, 4]
    }.freeze
    # Each with its code, the scalar that stores it, and whether one scalar holds a whole pixel.
    TYPES = {
      snorm_int8: [0x10D0, :char], snorm_int16: [0x10D1, :short], unorm_int8: [0x10D2, :uchar],
      unorm_int16: [0x10D3, :ushort], unorm_short_565: [0x10D4, :ushort, true],
      unorm_short_555: [0x10D5, :ushort, true],
      unorm_int_101010: [0x10D6, :uint, true], signed_int8: [0x10D7, :char], signed_int16: [0x10D8, :short],
      signed_int32: [0x10D9, :int], unsigned_int8: [0x10DA, :uchar], unsigned_int16: [0x10DB, :ushort],
      unsigned_int32: [0x10DC, :uint], half_float: [0x10DD, :half], float: [0x10DE, :float],
      unorm_int_101010_2: [0x10E0, :uint, true]
    }.freeze

    def self.names(order_code, type_code)
      [ORDERS, TYPES].zip([order_code, type_code]).map do |table, code|
        table.find { |_, row| row.first == code }&.first
      end
    end

    attr_reader :order, :type, :scalar, :channels

    def initialize(order, type)
      @order = order
      @type = type
      @order_code, channels = Check.choice(order, ORDERS, "a channel order")
      @type_code, scalar, packed = Check.choice(type, TYPES, "a channel type")
      @scalar = ElementType.for(scalar)
      @channels = packed ? 1 : channels
    end

    def pixel_size = channels * scalar.bytesize

    def codes = [@order_code, @type_code, pixel_size]

    def to_a = [order, type]

    # Takes pixels as Arrays of channels, or flat.
    def pack(data, pixels) = HostData.for(data.is_a?(Array) ? flatten(data) : data, scalar).filling(pixels * channels)

    def unpack(bytes)
      scalar.unpack(bytes).then { |values| channels == 1 ? values : values.each_slice(channels).to_a }
    end

    # As a kernel's +write_image+ takes it.
    def colour(value)
      lanes = type.start_with?("signed") ? :int4 : :float4
      ElementType.for(type.start_with?("unsigned") ? :uint4 : lanes).pattern(value)
    end

    private

    def flatten(pixels)
      return pixels unless pixels.first.is_a?(Array)

      odd = pixels.index { |pixel| !pixel.is_a?(Array) || pixel.size != channels }
      odd ? raise(ArgumentError, "pixel #{odd} must be an Array of #{channels} channels") : pixels.flatten(1)
    end
  end
  private_constant :ImageFormat
end
