# frozen_string_literal: true

require_relative "program/build"
require_relative "program/diagnostic"

module OpenCL
  # Built code, and its kernels.
  # @see Context#build
  class Program < Resource
    include PartAccess
    Factory.offer(method(:new))

    # Wraps another library's built +cl_program+, and retains it.
    def self.from_raw_handle(address, context: OpenCL.context)
      native = Native::Program.import(Route.context(context), Check.positive(address, "a handle"))
      compiler = Compiler.new(context)
      signatures = Signatures.new({ "kernels" => compiler.describe(native) }, nil, nil)
      new(context.context, native, Build.new(nil, nil, compiler.log(native), signatures, Settings.checked))
    end

    def initialize(context, native, build)
      super(context, native)
      @build = build
      @names = KernelNames.of(build.signatures, context)
      @kernels = {}
    end

    # @return [String] the compiler's log, in UTF-8
    def log = @build.log

    # @return [Array<Diagnostic>] the log's warnings
    def diagnostics = LogParser.for(@build.recipe, @build.source).parse(log)

    # @return [String, nil] the OpenCL C that it was built from, without its headers
    def source = @build.source&.text

    # @return [Array<String>]
    def kernel_names = @names.keys

    # @param name [Symbol, String]
    # @raise [KeyError] listing the names that there are
    # @return [Kernel] the same object each time
    def [](name)
      @native.ensure_live
      kernel = @kernels[name]
      kernel && !kernel.released? ? kernel : @kernels[name] = find_kernel(name)
    end

    # @return [Array<Kernel>]
    def kernels = kernel_names.map { |name| self[name] }

    # A struct of the source's, laid out as the device's compiler does it.
    # @param name [String, Symbol] its typedef or its tag
    # @raise [KeyError] listing the names that there are
    # @return [StructType]
    def struct(name)
      @native.ensure_live
      @build.signatures.struct(Check.string(name, "a struct's name").scrub.delete_prefix("struct "))
    end

    # @return [Hash{Device => String}] the driver's own bytes; empty for a device that has none
    def binaries = Progress.showing("fetching binaries") { context.devices.zip(@native.binaries).to_h }

    # @param source [Boolean] hold the source too, so that the dump outlasts the driver
    # @return [String] bytes for {Context#load_program}
    def dump(source: true, **unknown)
      Check.no_keywords(unknown, self, :dump)
      origin = @build.signatures.origin.then { |recipe| recipe if source && recipe&.kind != "binary" }
      raise ArgumentError, "a part for link is dumped with its source" if @build.part? && !origin

      code = @build.part? ? @native.ensure_live || {} : binaries
      Dump.create(code, @build.binary_options, @build.signatures.to_data, origin, (self.source if origin))
    end

    # Kernels that were fetched from it go on working.
    def release
      @kernels.clear
      super
    end

    private

    def initialize_copy(original)
      super
      @kernels = {}
    end

    def find_kernel(key)
      wanted = Check.string(key, "a kernel's name")
      name = @names.key?(wanted) ? wanted : @names.key(wanted)
      unless name
        raise KeyError.new("no kernel named #{wanted.inspect}; " \
                           "the program has #{kernel_names.empty? ? "none" : kernel_names.join(", ")}" \
                           "#{" (this is a part: link it first)" if @build.part?}" \
                           "#{Check.suggestion(wanted, kernel_names)}", receiver: self, key:)
      end

      live_kernel(name) || make_kernel(name)
    end

    def live_kernel(name) = @kernels[name]&.then { |kernel| kernel unless kernel.released? }

    def make_kernel(name)
      kernel = Factory.make(Kernel, self, @build, name, @names[name])
      # Another thread may have got there meanwhile.
      live_kernel(name) || (@kernels[name] = kernel)
    end

    def summary
      names = kernel_names
      names.size > 6 ? "#{names.first(5).join(", ")} and #{names.size - 5} more" : names.join(", ")
    end
  end
end
