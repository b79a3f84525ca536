# frozen_string_literal: true

# As much of Numo::NArray as the gem calls, for where the real one cannot be installed.
module Numo
  class NArray
    attr_reader :shape

    class << self
      def cast(values)
        shape = Enumerator.produce(values.to_a, &:first).take_while { |level| level.is_a?(Array) }.map(&:size)
        new(*shape, values: values.to_a.flatten)
      end

      def from_binary(bytes, shape) = new(*shape, values: bytes.unpack(self::FORMAT))
    end

    def initialize(*shape, values: [])
      @shape = shape
      @values = values
    end

    def size = @values.size

    def empty? = size.zero?

    def byte_size = size * [0].pack(self.class::FORMAT).size

    def contiguous? = true

    def to_binary = @values.pack(self.class::FORMAT)

    def to_a = shape.drop(1).reverse.inject(@values) { |list, side| list.each_slice(side).to_a }

    def flatten = self.class.new(size, values: @values)

    def [](range) = self.class.cast(@values[range])

    def transpose = self.class.cast(to_a.transpose)

    def ne(other) = Bit.new(*shape, values: @values.map { |value| value == other ? 0 : 1 })
  end

  { Bit: "C*", UInt8: "C*", Int32: "l*", SFloat: "f*", DFloat: "d*", RObject: "q*" }.each do |name, format|
    const_set(name, Class.new(NArray)).const_set(:FORMAT, format)
  end

  class SComplex < NArray
    def self.from_binary(bytes, shape) = new(*shape, values: bytes.unpack("f*").each_slice(2).map { |parts| Complex(*parts) })

    def to_binary = to_a.flatten.flat_map(&:rect).pack("f*")
  end
end
