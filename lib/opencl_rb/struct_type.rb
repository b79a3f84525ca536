# frozen_string_literal: true

module OpenCL
  # A C struct, as a buffer's type or a kernel's argument. Its layout is compared with the device
  # compiler's when it first meets a kernel's parameter.
  # @see Program#struct
  # @see OpenCL.struct
  class StructType
    include LayoutAccess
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
        @native = Native::Literal.value(element.native, bytes)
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

    def initialize(name, fields, placement = nil)
      Loader.load_machinery
      @layout = Layout.new(self, name, fields, placement)
      NamedStructs.add(self) unless placement
    end

    # @return [String]
    def name = @layout.name
    alias to_s name

    # @return [Integer] with padding
    def bytesize = @layout.bytesize

    # @return [Integer] in bytes
    def alignment = @layout.alignment

    # @return [Hash{Symbol => Integer}] each field's offset in bytes
    def offsets = @layout.fields.to_h { |field| [field.name, field.offset] }

    # @return [String] its declaration in OpenCL C, after those of the structs within it
    def to_source = @layout.declarations.join

    # @return [Value]
    def new(fields) = Factory.make(Value, @layout, fields)

    # Equal types have the same declaration.
    def ==(other) = other.is_a?(StructType) && to_source == other.to_source
    alias eql? ==

    def hash = to_source.hash

    def inspect = "#<#{self.class} #{name} (#{offsets.keys.join(", ")}), #{bytesize} bytes>"
  end
end
