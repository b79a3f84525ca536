# frozen_string_literal: true

module OpenCL
  class Kernel < Resource
    # One parameter of a kernel. Where the driver tells nothing, its readers give nil.
    class Parameter
      private_class_method :new
      Factory.offer(method(:new))

      def initialize(declaration)
        @declaration = declaration
        freeze
      end

      # @return [String, nil]
      def name = @declaration.name

      # @return [String, nil] as declared, such as "real*"
      def type_name = @declaration.type_name

      # @return [Symbol, nil] +:global+, +:constant+, +:local+ or +:private+
      def address_space = @declaration.address_space

      # @return [Symbol, nil] +:read_only+, +:write_only+ or +:read_write+, for an image or a pipe
      def access = @declaration.access

      # @return [Symbol, nil] with typedefs resolved and without the +*+, such as +:float+
      def type = @declaration.type

      def pointer? = @declaration.pointer?

      def const? = @declaration.const?

      # Whether it is, or points to, a struct or a union.
      def struct? = @declaration.struct?

      # @return [String] as in the source
      def to_s = @declaration.to_s

      def inspect = "#<#{self.class} #{type_name ? self : "unknown"}>"
    end
  end
end
