# frozen_string_literal: true

module OpenCL
  # Numo::NArray, for users who have loaded it.
  module NumoBridge
    CLASSES = {
      char: :Int8, uchar: :UInt8, short: :Int16, ushort: :UInt16, int: :Int32, uint: :UInt32,
      long: :Int64, ulong: :UInt64, float: :SFloat, double: :DFloat
    }.freeze

    class << self
      def array?(data) = defined?(::Numo::NArray) && data.is_a?(::Numo::NArray)

      # @return [Array(Symbol, Array<Integer>, String)] the scalar type, shape and row-major bytes
      def export(array)
        array = ::Numo::UInt8.cast(array) if array.is_a?(::Numo::Bit)
        type = CLASSES.key(array.class.name.delete_prefix("Numo::").to_sym)
        raise TypeError, "#{array.class} has no OpenCL type; cast it to one such as Numo::SFloat" unless type

        [type, array.shape, array.empty? ? "" : array.to_binary]
      end

      def import(type, shape, bytes)
        raise Error, 'to_numo needs Numo: require "numo/narray" first' unless defined?(::Numo::NArray)
        raise TypeError, "Numo has no type for #{type}" unless CLASSES.key?(type)

        array_class = ::Numo.const_get(CLASSES[type])
        # Numo shares a frozen String's bytes until the first write.
        bytes.empty? ? array_class.new(*shape) : array_class.from_binary(bytes.freeze, shape)
      end
    end
  end
end
