# frozen_string_literal: true

module OpenCL
  # What a row of a signature says of one parameter. A {Kernel::Parameter} shows a part of it.
  class Declaration
    # For a parameter that takes whatever it is given.
    UNCHECKED = ["", "unknown", "", false, nil, true, true].freeze

    attr_reader :name, :type_name, :address_space, :access

    def initialize(row)
      @name, @type_name, @resolved = row.values_at("name", "type_name", "resolved")
      @address_space, @access = row.values_at("address_space", "access").map { |word| word&.to_sym }
      @qualifiers = row.fetch("qualifiers", [])
      @bytesize = row["bytesize"]
      freeze
    end

    def type = (struct? ? type_name[/\w+(?=\W*\z)/] : @resolved)&.to_sym

    def pointer? = %i[global constant local].include?(kind)

    def const? = @qualifiers.include?("const") || address_space == :constant

    def struct? = @resolved == "struct"

    def writes? = access ? access != :read_only : !const?

    def kind
      return :unknown unless type_name
      return :pipe if @qualifiers.include?("pipe")
      return :image if access
      return :sampler if @resolved == "sampler_t"
      return :device_queue if @resolved == "queue_t"

      address_space == :private ? :value : address_space
    end

    def to_s
      return "" unless type_name

      qualifier = pointer? ? address_space : access
      words = [qualifier, ("const" if const? && address_space != :constant && pointer?), ("pipe" if kind == :pipe)]
      declarator = "#{"*" if type_name.end_with?("*")}#{name}"
      [*words.compact, type_name.delete_suffix("*").strip, declarator].join(" ").strip
    end

    # As the extension takes it.
    def plan = [to_s, kind.to_s, @resolved.to_s, struct?, @bytesize, access != :write_only, writes?]
  end
  private_constant :Declaration
end
