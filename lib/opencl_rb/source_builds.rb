# frozen_string_literal: true

module OpenCL
  # The builds that a {Context} and {OpenCL} itself both have. A lazy one of OpenCL's must not make the default context.
  module SourceBuilds
    # Builds OpenCL C. A source that is not known to be safe is first tried in a helper process.
    # @param define [Hash] macros
    # @param include [String, Array<String>] folders to find headers in
    # @param headers [Hash{String => String}] headers by name, without files
    # @param options [String, Array<String>] for the compiler
    # @param debug [Boolean] build for a debugger
    # @param cache [Boolean] use the build cache
    # @param isolate [Boolean] try the build in a helper process first
    # @param timeout [Numeric] seconds
    # @param checked [Boolean] check the bounds of all its launches, or of none
    # @param lazy [Boolean] read the source now, and build it at its first use
    # @raise [BuildError]
    # @return [Program]
    def build(source, define: {}, include: [], headers: {}, options: nil, debug: false, cache: true, isolate: true,
              timeout: nil, checked: nil, lazy: false, **unknown, &block)
      Check.no_keywords(unknown, self, :build)
      settings = { define:, include:, headers:, options:, debug: }
      program = build_source(lazy, settings, cache:, isolate:, timeout:, checked:) { Source.from_string(source) }
      Scope.around(program, &block)
    end

    # Builds a file, however it was saved. Takes the keywords of {#build}.
    # @return [Program]
    def build_file(path, define: {}, include: [], headers: {}, options: nil, debug: false, cache: true, isolate: true,
                   timeout: nil, checked: nil, lazy: false, **unknown, &block)
      Check.no_keywords(unknown, self, :build_file)
      settings = { define:, include:, headers:, options:, debug: }
      program = build_source(lazy, settings, cache:, isolate:, timeout:, checked:) { Source.from_file(path) }
      Scope.around(program, &block)
    end

    private

    def build_source(is_lazy, settings, kind = :source, **keywords)
      is_lazy ? Loader.load_machinery : context_to_build_in
      Check.timeout(keywords[:timeout])
      Check.checked(keywords[:checked])
      source = yield
      recipe = source.prepare(kind, **settings)
      build = -> { context_to_build_in.then { |it| Builder.new(it, **keywords).program(recipe.call(it), source) } }
      is_lazy ? Factory.make(LazyProgram, source.title, &build) : build.call
    end
  end
  private_constant :SourceBuilds
end
