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
      settings = [define, include, headers, options, debug]
      program = build_source(lazy, [cache, isolate, timeout, checked]) { read_source(source, settings) }
      Scope.around(program, &block)
    end

    # Builds a file, however it was saved. Takes the keywords of {#build}.
    # @return [Program]
    def build_file(path, define: {}, include: [], headers: {}, options: nil, debug: false, cache: true, isolate: true,
                   timeout: nil, checked: nil, lazy: false, **unknown, &block)
      Check.no_keywords(unknown, self, :build_file)
      settings = [define, include, headers, options, debug]
      program = build_source(lazy, [cache, isolate, timeout, checked]) { Native::Source.of_file(path, settings) }
      Scope.around(program, &block)
    end

    private

    def read_source(source, settings, is_part: false)
      callers = Aside.users_callers.select(&:absolute_path).map { |frame| [Aside.file_of(frame), frame.lineno] }
      Native::Source.of_string(source, settings, callers, is_part)
    end

    def build_source(is_lazy, keywords)
      is_lazy ? Loader.load_machinery : context_to_build_in
      Check.timeout(keywords[2])
      Check.checked(keywords[3])
      source = yield
      build = lambda do
        context = context_to_build_in
        Factory.make(Program, context, Native::Program.of_source(context, keywords, source))
      end
      is_lazy ? Factory.make(LazyProgram, source.title, &build) : build.call
    end
  end
  private_constant :SourceBuilds
end
