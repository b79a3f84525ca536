# frozen_string_literal: true

module OpenCL
  class Kernel < Resource
    # One parameter of a kernel. Where the driver tells nothing, its readers give nil.
    class Parameter
      private_class_method :new

      # @return [String, nil]
      attr_reader :name
      # @return [String, nil] as declared, such as "real*"
      attr_reader :type_name
      # @return [Symbol, nil] +:global+, +:constant+, +:local+ or +:private+
      attr_reader :address_space
      # @return [Symbol, nil] +:read_only+, +:write_only+ or +:read_write+, for an image or a pipe
      attr_reader :access

      def initialize(row)
        @name, @type_name, @resolved = row.values_at("name", "type_name", "resolved")
        @address_space, @access = row.values_at("address_space", "access").map { |word| word&.to_sym }
        @qualifiers = row.fetch("qualifiers", [])
        @bytesize = row["bytesize"]
        freeze
      end

      # @return [Symbol, nil] with typedefs resolved and without the +*+, such as +:float+
      def type = (struct? ? type_name[/\w+(?=\W*\z)/] : @resolved)&.to_sym

      def pointer? = %i[global constant local].include?(kind)

      def const? = @qualifiers.include?("const") || address_space == :constant

      # Whether it is, or points to, a struct or a union.
      def struct? = @resolved == "struct"

      # @return [String] as in the source
      def to_s
        return "" unless type_name

        qualifier = pointer? ? address_space : access
        words = [qualifier, ("const" if const? && address_space != :constant && pointer?), ("pipe" if kind == :pipe)]
        declarator = "#{"*" if type_name.end_with?("*")}#{name}"
        [*words.compact, type_name.delete_suffix("*").strip, declarator].join(" ").strip
      end

      def inspect = "#<#{self.class} #{type_name ? self : "unknown"}>"

      private

      def kind
        return :unknown unless type_name
        return :pipe if @qualifiers.include?("pipe")
        return :image if access
        return :sampler if @resolved == "sampler_t"
        return :device_queue if @resolved == "queue_t"

        address_space == :private ? :value : address_space
      end

      def writes? = access ? access != :read_only : !const?

      def plan = [to_s, kind.to_s, @resolved.to_s, struct?, @bytesize, access != :write_only, writes?]
    end
  end
end
