# frozen_string_literal: true

module OpenCL
  # Numo::NArray, for users who have loaded it.
  module NumoBridge
    CLASSES = {
      char: :Int8, uchar: :UInt8, short: :Int16, ushort: :UInt16, int: :Int32, uint: :UInt32,
      long: :Int64, ulong: :UInt64, float: :SFloat, double: :DFloat
    }.freeze

    # Only arrays have these.
    COMPLEX = { cfloat: :SComplex, cdouble: :DComplex }.freeze

    PIECE = 4 << 20

    class << self
      def array?(data) = defined?(::Numo::NArray) && data.is_a?(::Numo::NArray)

      # @return [Symbol] the scalar type that holds its elements
      def type_of(array)
        return :uchar if array.is_a?(::Numo::Bit)

        CLASSES.key(array.class.name.delete_prefix("Numo::").to_sym) or
          raise TypeError, "#{array.class} has no OpenCL type; cast it to one such as Numo::SFloat"
      end

      # @return [Symbol, nil]
      def complex_type_of(array) = COMPLEX.key(array.class.name.delete_prefix("Numo::").to_sym)

      # @return [String] the elements in row-major order
      def bytes_of(array)
        return "" if array.empty?

        (array.is_a?(::Numo::Bit) ? ::Numo::UInt8.cast(array) : array).to_binary
      end

      # Numo gives its bytes only as a copy, and small ones stay in the cache.
      # @yield [bytes, offset]
      def each_piece(array)
        return yield bytes_of(array), 0 if array.byte_size <= PIECE || array.is_a?(::Numo::Bit) || !array.contiguous?

        width = array.byte_size / array.size
        flat = array.flatten
        (0...array.size).step(PIECE / width) do |at|
          piece = flat[at...[at + (PIECE / width), array.size].min].to_binary
          yield piece, at * width
          piece.clear
        end
      end

      def import(type, shape, bytes)
        raise Error, 'to_numo needs Numo: require "numo/narray" first' unless defined?(::Numo::NArray)

        name = CLASSES[type] || COMPLEX[type] or raise TypeError, "Numo has no type for #{type}"
        array_class = ::Numo.const_get(name)
        # Numo shares a frozen String's bytes until the first write.
        bytes.empty? ? array_class.new(*shape) : array_class.from_binary(bytes.freeze, shape)
      end
    end
  end
  private_constant :NumoBridge
end
