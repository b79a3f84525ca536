# frozen_string_literal: true

require_relative "program/diagnostic"

module OpenCL
  # Built code, and its kernels.
  # @see Context#build
  class Program < Resource
    Factory.offer(method(:new))

    # Wraps another library's built +cl_program+, and retains it.
    def self.from_raw_handle(address, context: OpenCL.context)
      new(Route.context(context), Native::Program.import(context, Check.positive(address, "a handle")))
    end

    def initialize(context, native)
      super
      @kernels = {}
    end

    # @return [String] the compiler's log, in UTF-8
    def log = @native.log

    # @return [Array<Diagnostic>] the log's warnings
    def diagnostics = @native.diagnostics

    # @return [String, nil] the OpenCL C that it was built from, without its headers
    def source = @native.source

    # @return [Array<String>]
    def kernel_names = @native.kernel_names

    # @param name [Symbol, String]
    # @raise [KeyError] listing the names that there are
    # @return [Kernel] the same object each time
    def [](name)
      @native.ensure_live
      kernel = @kernels[name]
      kernel && !kernel.released? ? kernel : @kernels[name] = find_kernel(@native.kernel_name(self, name))
    end

    # @return [Array<Kernel>]
    def kernels = kernel_names.map { |name| self[name] }

    # A struct of the source's, laid out as the device's compiler does it.
    # @param name [String, Symbol] its typedef or its tag
    # @raise [KeyError] listing the names that there are
    # @return [StructType]
    def struct(name) = Factory.make(StructType, @native.own_struct(name))

    # @return [Hash{Device => String}] the driver's own bytes; empty for a device that has none
    def binaries = context.devices.zip(@native.binaries).to_h

    # @param source [Boolean] hold the source too, so that the dump outlasts the driver
    # @return [String] bytes for {Context#load_program}
    def dump(source: true, **unknown)
      Check.no_keywords(unknown, self, :dump)
      @native.dump(source)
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

    # Another thread may get there meanwhile.
    def find_kernel(name)
      live_kernel(name) || Factory.make(Kernel, self, name).then { |made| live_kernel(name) || (@kernels[name] = made) }
    end

    def live_kernel(name) = @kernels[name]&.then { |kernel| kernel unless kernel.released? }

    def summary
      names = kernel_names
      names.size > 6 ? "#{names.first(5).join(", ")} and #{names.size - 5} more" : names.join(", ")
    end
  end
end
