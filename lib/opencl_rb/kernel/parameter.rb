# frozen_string_literal: true

module OpenCL
  class Kernel < Resource
    # One parameter of a kernel. Where the driver tells nothing, its readers give nil.
    class Parameter
      private_class_method :new
      Factory.offer(method(:new))

      # @return [String, nil]
      attr_reader :name
      # @return [String, nil] as declared, such as "real*"
      attr_reader :type_name
      # @return [Symbol, nil] +:global+, +:constant+, +:local+ or +:private+
      attr_reader :address_space
      # @return [Symbol, nil] +:read_only+, +:write_only+ or +:read_write+, for an image or a pipe
      attr_reader :access
      # @return [Symbol, nil] with typedefs resolved and without the +*+, such as +:float+
      attr_reader :type

      def initialize(text, names, words, answers)
        @text = text
        @name, @type_name = names
        @address_space, @access, @type = words
        @is_pointer, @is_const, @is_struct = answers
        freeze
      end

      def pointer? = @is_pointer
      def const? = @is_const

      # Whether it is, or points to, a struct or a union.
      def struct? = @is_struct

      # @return [String] as in the source
      def to_s = @text.dup

      def inspect = "#<#{self.class} #{type_name ? self : "unknown"}>"
    end
  end
end
