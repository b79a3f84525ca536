# frozen_string_literal: true

module OpenCL
  # Gives a Recipe to the driver, in this process.
  class Compiler
    ARGUMENT_INFO = "-cl-kernel-arg-info"
    # NVIDIA cannot assemble the argument info of a kernel that has no parameters. A link does not say so.
    EMPTY_ARGUMENT_INFO = /Parsing error near '\}'/
    DEVICE_QUEUE_BYTES = 16 << 20
    ADDRESS_SPACES = %w[global local constant private].freeze
    ACCESS = %w[read_only write_only read_write].freeze
    QUALIFIERS = %w[const restrict volatile pipe].freeze

    # The driver's refusal, as data that a helper can send back.
    class Failure < StandardError
      attr_reader :status, :log

      def initialize(status, log)
        super(status)
        @status = status
        @log = log
      end
    end

    def initialize(context, timeout = nil)
      @context = context
      @timeout = timeout
      @parts_made = 0
    end

    # @return [Native::Program]
    def run(recipe)
      build(recipe, ARGUMENT_INFO)
    rescue Failure => e
      e.log.match?(EMPTY_ARGUMENT_INFO) || (recipe.parts && e.log.empty?) ? build(recipe) : raise
    end

    # Without one, a kernel's enqueue_kernel only returns an error, which few kernels look at.
    def open_device_queues(recipe)
      @context.devices.each_with_index do |device, index|
        next unless device.supports?(:device_enqueue) && recipe.may_enqueue?

        Native::Context.open_device_queue(@context, index, [device.queue_on_device_max_size, DEVICE_QUEUE_BYTES].min)
      end
    end

    # What is worth keeping of a finished build.
    def report(program, recipe, binaries:)
      { "log" => log(program), "kernels" => recipe.executable? ? signatures(program, recipe) : {},
        "binaries" => (program.binaries if binaries) }
    rescue DriverError => e
      # Oclgrind links a call to a function that is defined nowhere, and fails here.
      raise failure(e, log(program))
    end

    def log(program)
      logs = @context.devices.each_index.map { |index| Text.utf8(program.log(index).delete("\0")).strip }
      logs.uniq.reject(&:empty?).join("\n")
    end

    # @return [Hash{String => Array<Hash>}] each kernel's parameters, as the driver reports them
    def describe(program)
      kernel_names(program).to_h { |name| [name, program.describe(name).map { |fields| fields ? row(*fields) : {} }] }
    end

    private

    def build(recipe, *flags)
      return link(recipe, flags) if recipe.parts

      options = [*("-I#{HeaderFolder.for(recipe.headers)}" if recipe.headers), *recipe.options, *flags]
      Scope.prepare(create(recipe)) do |program|
        program.build(options.join(" "), recipe.kind == "object", @timeout)
      rescue DriverError => e
        # Built-in kernels come built, by the specification; PoCL wants them built all the same.
        raise failure(e, log(program)) unless recipe.kind == "built_in" && e.status == :CL_INVALID_OPERATION
      end
    rescue DriverError => e
      raise failure(e, "")
    end

    # A program that had to go without argument info has it from a twin, whose kernels all have a parameter.
    def signatures(program, recipe)
      kernels = describe(program)
      bare = kernels.select { |_, rows| rows.empty? }
      return kernels unless bare.any? && recipe.sources.any? && kernels.values.flatten.any?(&:empty?)

      macros = bare.keys.map { |name| "#define #{name}(...) #{name}(int opencl_rb_unused)\n" }.join
      twin = recipe.sources.inject(recipe) { |whole, it| whole.replacing(it, it.with(code: macros + it.code)) }
      Scope.around(build(twin, ARGUMENT_INFO)) { |described| describe(described).merge(bare) }
    rescue Failure
      kernels
    end

    # Without kernels, NVIDIA crashes when asked for their names, and Intel's runtime sees no executable.
    def kernel_names(program)
      Queries.number(program.info(0x1167)).zero? ? [] : Queries.list(program.info(0x1168))
    rescue DriverError => e
      e.status == :CL_INVALID_PROGRAM_EXECUTABLE ? [] : raise
    end

    def create(recipe)
      case recipe.kind
      when "binary" then Native::Program.from_binaries(@context, recipe.code)
      when "spirv"
        Native::Program.from_il(@context, recipe.code, recipe.constants.map(&:first), recipe.constants.map(&:last))
      when "built_in" then Native::Program.from_built_ins(@context, recipe.code)
      else Native::Program.from_source(@context, recipe.code + (recipe.kind == "object" ? leveller : ""))
      end
    end

    # A signed addition needs SPIR-V 1.4, so with one in each part their versions are equal.
    def leveller
      return "" unless Native.has_quirk(@context.device, :links_only_equal_spirv_versions)

      "\nint opencl_rb_part_#{@parts_made += 1}(int opencl_rb_number) { return opencl_rb_number + 1; }\n"
    end

    # A shortage that the gem found says nothing about the program.
    def failure(error, log) = error.function.nil? ? error : Failure.new("#{error.status} (#{error.code})", log)

    def link(recipe, part_flags)
      parts = []
      recipe.parts.each { |part| parts << build(part, *part_flags) }
      flags = [*recipe.options, *("-create-library" if recipe.kind == "library")]
      flags << ARGUMENT_INFO if Native.has_quirk(@context.device, :link_forgets_argument_info)
      code, program = Native::Program.link(@context, parts, flags.join(" "), @timeout)
      return program if code.zero?

      raise Failure.new("#{Native::Program.status_name(code)} (#{code})",
                        program ? Scope.around(program) { log(program) } : "")
    ensure
      parts.each(&:release)
    end

    def row(name, type_name, address_space, access, qualifiers)
      return {} if type_name.empty?

      { "name" => name, "type_name" => type_name, "address_space" => ADDRESS_SPACES[address_space - 0x119B],
        "access" => ACCESS[access - 0x11A0],
        "qualifiers" => QUALIFIERS.select.with_index { |_, bit| qualifiers[bit] == 1 } }.compact
    end
  end
  private_constant :Compiler
end
