# frozen_string_literal: true

module OpenCL
  # What a program and its kernels know of how it was built. An imported one has no recipe and no source.
  Build = Struct.new(:recipe, :source, :log, :signatures, :checked) do
    # @return [Array(String, Integer)] where the user wrote a line, which for a heredoc is in a Ruby file
    def place(file, line) = (source&.in_ruby_file(line)&.first(2) if file == Source::STRING) || [file, line]

    def may_print? = (@may_print ||= [(signatures.origin || recipe)&.may_print?]).first

    def part? = !recipe.nil? && !recipe.executable?

    def uneven_groups?(context)
      recipe&.uneven_groups? && context.devices.all? { |device| Features.uneven_groups?(device) }
    end

    # What another process needs to build it again.
    def portable_recipe(program) = recipe || Recipe.binary(program.binaries, program.context.devices, nil)

    def binary_options = (recipe.nil? || recipe.parts ? [] : recipe.options).grep(/\A-cl-/)
  end

  # Lets a {Context}, and nothing else, ask a {Program} for the recipe that it holds.
  module PartAccess
    protected

    def recipe_as_part(linking_context)
      @native.ensure_live
      raise ArgumentError, "a part belongs to another context" unless context.equal?(linking_context)
      raise ArgumentError, "link takes parts from compile, and libraries; not finished programs" unless @build.part?

      @build.recipe
    end
  end
  private_constant :Build, :PartAccess
end
