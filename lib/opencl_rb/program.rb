# frozen_string_literal: true

%w[
  text comments options envelope cache flattener source debugging heredoc diagnostic log_parser recipe recursion
  pocl_binary compiler build_failure progress builder dump probe layout_check signatures
].each { |part| require_relative "program/#{part}" }

module OpenCL
  # Built code, and its kernels.
  # @see Context#build
  class Program < Resource
    using Internals

    # @return [String] the compiler's log, in UTF-8
    attr_reader :log

    # Wraps another library's built +cl_program+, and retains it.
    def self.from_raw_handle(address, context: OpenCL.context)
      native = Native::Program.import(Route.context(context), Check.positive(address, "a handle"))
      compiler = Compiler.new(context)
      new(context, native, nil, nil, compiler.log(native),
          Signatures.new({ "kernels" => compiler.describe(native) }, nil, nil))
    end

    def initialize(context, native, recipe, source, log, signatures)
      super(context, native)
      @recipe = recipe
      @source = source
      @log = log
      @signatures = signatures
      @kernels = {}
    end

    # @return [Array<Diagnostic>] the log's warnings
    def diagnostics = LogParser.new((@recipe.code if @recipe&.text?), @source).parse(log)

    # @return [String, nil] the OpenCL C that it was built from, without its headers
    def source = @source&.text

    # @return [Array<String>]
    def kernel_names = signatures.names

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

    # @return [Hash{Device => String}] the driver's own bytes; empty for a device that has none
    def binaries = Progress.showing("fetching binaries") { context.devices.zip(@native.binaries).to_h }

    # @param source [Boolean] hold the source too, so that the dump outlasts the driver
    # @return [String] bytes for {Context#load_program}
    def dump(source: true, **unknown)
      Check.no_keywords(unknown, self, :dump)
      origin = signatures.origin if source && signatures.origin&.kind != "binary"
      is_part = @recipe && !@recipe.executable?
      raise ArgumentError, "a part for link is dumped with its source" if is_part && !origin

      code = is_part ? @native.ensure_live || {} : binaries
      Dump.create(code, binary_options, signatures.to_data, origin, (self.source if origin))
    end

    # Kernels that were fetched from it go on working.
    def release
      @kernels.clear
      super
    end

    private

    attr_reader :signatures

    # What another process needs to build it again.
    def recipe = @recipe || Recipe.binary(binaries, context.devices, nil)

    def binary_options = (@recipe.nil? || @recipe.parts ? [] : @recipe.options).grep(/\A-cl-/)

    def recipe_as_part(linking_context)
      @native.ensure_live
      raise ArgumentError, "a part belongs to another context" unless context.equal?(linking_context)
      if @recipe.nil? || @recipe.executable?
        raise ArgumentError, "link takes parts from compile, and libraries; not finished programs"
      end

      @recipe
    end

    def find_kernel(key)
      name = Check.string(key, "a kernel's name")
      unless kernel_names.include?(name)
        hint = " (this is a part: link it first)" if @recipe && !@recipe.executable?
        raise KeyError.new("no kernel named #{name.inspect}; " \
                           "the program has #{kernel_names.empty? ? "none" : kernel_names.join(", ")}" \
                           "#{hint}#{Check.suggestion(name, kernel_names)}", receiver: self, key:)
      end

      live_kernel(name) || make_kernel(name)
    end

    def live_kernel(name) = @kernels[name]&.then { |kernel| kernel unless kernel.released? }

    def make_kernel(name)
      uneven = @recipe&.uneven_groups? && context.devices.all?(&:non_uniform_work_group_support)
      kernel = Kernel.wrap(self, name, signatures.rows(name), uneven)
      # Another thread may have got there meanwhile.
      live_kernel(name) || (@kernels[name] = kernel)
    end

    def summary
      names = kernel_names
      names.size > 6 ? "#{names.first(5).join(", ")} and #{names.size - 5} more" : names.join(", ")
    end
  end
end
