# frozen_string_literal: true

module OpenCL
  # A C struct, as a buffer's type or a kernel's argument. Its layout is compared with the device
  # compiler's when it first meets a kernel's parameter.
  # @see Program#struct
  # @see OpenCL.struct
  class StructType
    private_class_method :new
    Factory.offer(method(:new))

    # One struct, to pass by value.
    class Value
      private_class_method :new
      Factory.offer(method(:new))

      # @return [StructType]
      attr_reader :type

      def initialize(element, fields)
        bytes = element.pack_one(fields)
        @type = element.type
        @native = Native::Literal.value(element, bytes)
        @fields, = element.unpack(bytes).each(&:freeze)
        freeze
      end

      # @raise [KeyError] for an unknown field
      def [](field) = @fields.fetch(field)

      # @return [Hash{Symbol => Object}]
      def to_h = @fields.dup

      # @return [String] its fields
      def to_json(...) = @fields.to_json(...)

      def inspect = "#<#{type} #{@fields.map { |name, value| "#{name}: #{value.inspect}" }.join(", ")}>"
    end

    def initialize(element)
      @native = element.known_by(self)
    end

    # @return [String]
    def name = @native.name
    alias to_s name

    # @return [Integer] with padding
    def bytesize = @native.bytesize

    # @return [Integer] in bytes
    def alignment = @native.alignment

    # @return [Hash{Symbol => Integer}] each field's offset in bytes
    def offsets = @native.fields.transform_values(&:last)

    # @return [String] its declaration in OpenCL C, after those of the structs within it
    def to_source = @native.declaration

    # @return [Value]
    def new(fields) = Factory.make(Value, @native, fields)

    # Equal types have the same declaration.
    def ==(other) = other.is_a?(StructType) && to_source == other.to_source
    alias eql? ==

    def hash = to_source.hash

    def inspect = "#<#{self.class} #{name} (#{offsets.keys.join(", ")}), #{bytesize} bytes>"
  end
end
