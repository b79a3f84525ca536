# frozen_string_literal: true

module OpenCL
  class Context < Resource
    include SourceBuilds

    # Compiles OpenCL C for {#link}. Takes the keywords of {#build}, but for +checked:+ and +lazy:+.
    # @return [Program] a part, without kernels
    def compile(source, define: {}, include: [], headers: {}, options: nil, debug: false, cache: true, isolate: true,
                timeout: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :compile)
      Native.require_feature(:linking, devices)
      part = build_source(false, [cache, isolate, timeout, nil]) do
        read_source(source, [define, include, headers, options, debug], is_part: true)
      end
      Scope.around(part, &block)
    end

    # @param parts [Array<Program>] from {#compile}, or libraries
    # @param library [Boolean] make a library to link again
    # @return [Program]
    def link(parts, library: false, options: nil, cache: true, isolate: true, timeout: nil, checked: nil, **unknown,
             &block)
      Check.no_keywords(unknown, self, :link)
      program(Native::Program.link(@native, [cache, isolate, timeout, checked], parts, library, options), &block)
    end

    # Builds from a driver's own bytes. Where the driver tells no signatures, numbers need {OpenCL.scalar}.
    # @param binary [String, Hash{Device => String}] for every device, or as {Program#binaries} gives them
    # @raise [InvalidBinaryError]
    # @return [Program]
    def build_binary(binary, options: nil, cache: true, isolate: true, timeout: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :build_binary)
      program(Native::Program.of_binary(@native, [cache, isolate, timeout, nil], binary, devices, options), &block)
    end

    # @param spirv [String] a SPIR-V module
    # @param constants [Hash{Integer => Object}] specialization constants by id
    # @return [Program]
    def build_spirv(spirv, constants: {}, options: nil, cache: true, isolate: true, timeout: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :build_spirv)
      program(Native::Program.of_spirv(@native, [cache, isolate, timeout, nil], spirv, constants, options), &block)
    end

    # @param names [Array<String>] from the device's +built_in_kernels+
    # @return [Program]
    def built_in_kernels(*names, isolate: true, timeout: nil, &block)
      program(Native::Program.of_built_ins(@native, [true, isolate, timeout, nil], names), &block)
    end

    # Opens a {Program#dump}: from its binaries on the same driver, else from its source.
    # @raise [InvalidBinaryError]
    # @return [Program]
    def load_program(dump, cache: true, isolate: true, timeout: nil, checked: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :load_program)
      program(Native::Program.of_dump(@native, [cache, isolate, timeout, checked], dump), &block)
    end

    private

    def context_to_build_in = original

    def program(native, &) = Scope.around(Factory.make(Program, context, native), &)
  end
end
