# frozen_string_literal: true

module OpenCL
  class Context < Resource
    include SourceBuilds

    # Compiles OpenCL C for {#link}. Takes the keywords of {#build}, but for +checked:+ and +lazy:+.
    # @return [Program] a part, without kernels
    def compile(source, define: {}, include: [], headers: {}, options: nil, debug: false, cache: true, isolate: true,
                timeout: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :compile)
      Features.require(:linking, devices)
      settings = { define:, include:, headers:, options:, debug: }
      part = build_source(false, settings, :object, cache:, isolate:, timeout:) { Source.from_string(source) }
      Scope.around(part, &block)
    end

    # @param parts [Array<Program>] from {#compile}, or libraries
    # @param library [Boolean] make a library to link again
    # @return [Program]
    def link(parts, library: false, options: nil, cache: true, isolate: true, timeout: nil, checked: nil, **unknown,
             &block)
      Check.no_keywords(unknown, self, :link)
      recipes = Check.list(parts, "the list of parts").map do |part|
        Check.instance(part, Program, "each part").recipe_as_part(context)
      end
      build_recipe(Recipe.link(recipes, library, options), nil, cache:, isolate:, timeout:, checked:, &block)
    end

    # Builds from a driver's own bytes. Where the driver tells no signatures, numbers need {OpenCL.scalar}.
    # @param binary [String, Hash{Device => String}] for every device, or as {Program#binaries} gives them
    # @raise [InvalidBinaryError]
    # @return [Program]
    def build_binary(binary, options: nil, cache: true, isolate: true, timeout: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :build_binary)
      build_recipe(Recipe.binary(binary, devices, options), nil, cache:, isolate:, timeout:, &block)
    end

    # @param spirv [String] a SPIR-V module
    # @param constants [Hash{Integer => Object}] specialization constants by id
    # @return [Program]
    def build_spirv(spirv, constants: {}, options: nil, cache: true, isolate: true, timeout: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :build_spirv)
      Features.require(:spirv, devices)
      build_recipe(Recipe.spirv(spirv, constants, options), nil, cache:, isolate:, timeout:, &block)
    end

    # @param names [Array<String>] from the device's +built_in_kernels+
    # @return [Program]
    def built_in_kernels(*names, isolate: true, timeout: nil, &block)
      Features.require(:built_in_kernels, devices)
      recipe = Recipe.built_in(Check.list(names, "the list of names"), devices)
      build_recipe(recipe, nil, cache: true, isolate:, timeout:, &block)
    end

    # Opens a {Program#dump}: from its binaries on the same driver, else from its source.
    # @raise [InvalidBinaryError]
    # @return [Program]
    def load_program(dump, cache: true, isolate: true, timeout: nil, checked: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :load_program)
      Scope.around(Dump.load(dump, context, Builder.new(original, cache:, isolate:, timeout:, checked:)), &block)
    end

    private

    def context_to_build_in = original

    def build_recipe(recipe, source, **keywords, &)
      Scope.around(Builder.new(original, **keywords).program(recipe, source), &)
    end
  end
end
