# frozen_string_literal: true

module OpenCL
  # Lets ElementType, and nothing else, ask a {StructType} for the layout that it holds.
  module LayoutAccess
    protected

    attr_reader :layout
  end
  private_constant :LayoutAccess

  # What a buffer holds, and its conversion between Ruby values and bytes.
  class ElementType
    extend LayoutAccess

    SCALARS = %i[char uchar short ushort int uint long ulong half float double].freeze
    @known = {}

    class << self
      # @param type [Symbol, String, StructType]
      def for(type)
        type.is_a?(Symbol) || type.is_a?(String) ? @known[type] || named(type) : of_struct(type)
      end

      def numeric?(name) = name != "void" && !Native::Element.named(name).nil?

      private

      def named(type)
        native = Native::Element.named(Check.string(type, "a type").scrub)
        return @known[type] = new(type.to_sym, native) if native

        raise ArgumentError, "unknown type #{type.inspect}; use one of #{SCALARS.join(", ")}, a vector such as " \
                             ":float4, or :void#{Check.suggestion(type, SCALARS)}"
      end

      def of_struct(type)
        return type.layout if type.is_a?(StructType)

        raise TypeError, "a type is a Symbol such as :float, or an OpenCL.struct; not #{Check.describe(type)}"
      end
    end

    # The Symbol or StructType that users know it by.
    attr_reader :type
    attr_reader :bytesize, :native

    def initialize(type, native)
      @type = type
      @native = native
      @bytesize = native.size
    end

    def name = type.to_s

    def scalar = name.sub(/\d+\z/, "").to_sym

    def lanes = name[/\d+\z/]&.to_i || 1

    def alignment = bytesize

    # Whether the extension converts Arrays of it by itself.
    def native_values? = true

    def pack(values) = @native.pack(values)

    def pack_one(value) = @native.pack_one(value)

    def unpack(bytes) = @native.unpack(bytes)

    # Takes a lone number for every lane of a vector, and 0 for zeros of any type.
    def pattern(value)
      return "\0" * bytesize if value.equal?(0)

      pack_one(value.is_a?(Numeric) && lanes > 1 ? [value] * lanes : value)
    end

    def bytes_for(count)
      bytes = Check.size(count, "size:") * bytesize
      bytes <= Check::LARGEST_SIZE ? bytes : raise(RangeError, "#{count} #{name} elements: the size overflows 64 bits")
    end

    def count_in(byte_count)
      return byte_count / bytesize if (byte_count % bytesize).zero?

      raise ArgumentError, "#{byte_count} bytes are not a whole number of #{name} elements, which take #{bytesize} each"
    end
  end
  private_constant :ElementType
end
