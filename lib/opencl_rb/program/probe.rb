# frozen_string_literal: true

module OpenCL
  # Asks the device's compiler about a program's types, by adding a kernel that writes the answers.
  class Probe
    KERNEL = "opencl_rb_probe"
    NUMERIC = ElementType::SCALARS.product(["", 2, 3, 4, 8, 16]).map(&:join).freeze
    # Each spelling to try, and the type that it means. Index 0 stands for none.
    SPELLINGS = [[nil, "struct"], *NUMERIC.zip(NUMERIC), ["signed char", "char"], %w[bool uchar], %w[void void],
                 %w[sampler_t sampler_t], %w[OPENCL_RB_QUEUE queue_t]].freeze
    EXTENSIONS = { /\Adouble/ => :double, /\Ahalf\d/ => :half }.freeze
    # Before OpenCL C 2, queue_t is a name that users give their own types.
    QUEUE = <<~CL
      #if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_device_enqueue)
      #define OPENCL_RB_QUEUE queue_t
      #else
      #define OPENCL_RB_QUEUE void
      #endif
    CL

    # A C expression whose answer {type_for} reads.
    def self.classify(type) = "OPENCL_RB_CLASSIFY(#{type})"

    def self.type_for(answer) = SPELLINGS.fetch(answer).last

    # Runs one work-item of a kernel that takes +count+ zeroed +ulong+s, and gives them back. It uses the side
    # queue, so that it neither waits for the user's commands nor joins a recording.
    def self.run(context, program, name, count)
      queue = Native::Queue.side(context.queue)
      element = ElementType.for(:ulong)
      kernel = Native::Kernel.create(context, program, [name, name, [Declaration::UNCHECKED], false, false, false])
      answers = Factory.make(Buffer, context, Native::Memory.buffer(context, element.native, 8 * count, 1), element)
      Native::Buffer.write(answers, queue, 0, [0] * count)
      kernel.call(nil, queue, [answers], [1, 1, nil, false], nil)
      Native::Buffer.read_values(answers, queue, 0, 8 * count)
    ensure
      [answers, kernel, queue].compact.each(&:release)
    end

    def initialize(builder, recipe, source)
      @builder = builder
      @context = builder.context
      @recipe = recipe
      @source = source
    end

    # @param expressions [Array<String>] integer expressions
    # @param names [Array<String>] the types in them, which a later macro may have hidden
    # @raise [BuildError] if they do not compile
    # @return [Array<Integer>]
    def ask(expressions, names)
      recipe = @recipe.replacing(@source, @source.with(code: "#{@source.code}\n#{appendix(expressions, names)}"))
      @builder.remembering("probe", recipe) do
        Scope.around(@builder.build(recipe).first) { |it| Probe.run(@context, it, KERNEL, expressions.size) }
      end
    end

    private

    def appendix(expressions, names)
      <<~CL
        #line 1 "<probe>"
        #{[*names.flat_map { |name| name.scan(/[A-Za-z]\w*/) }, *NUMERIC].uniq.map { |name| "#undef #{name}" }.join("\n")}
        #{pragmas.join("\n")}
        #{QUEUE}
        #define OPENCL_RB_CLASSIFY(T) (#{tests.join(" ")} 0)
        __kernel void #{KERNEL}(__global ulong *opencl_rb_answers) {
        #{expressions.each_with_index.map { |expression, index| "  opencl_rb_answers[#{index}] = #{expression};" }.join("\n")}
        }
      CL
    end

    def pragmas
      { double: "fp64", half: "fp16" }.filter_map do |feature, name|
        "#pragma OPENCL EXTENSION cl_khr_#{name} : enable" if supports?(feature)
      end
    end

    def supports?(feature) = @context.device.supports?(feature)

    def tests
      SPELLINGS.each_with_index.filter_map do |(spelling, _), index|
        next if spelling.nil? || EXTENSIONS.any? { |pattern, feature| spelling.match?(pattern) && !supports?(feature) }

        "__builtin_types_compatible_p(T, #{spelling}) ? #{index} :"
      end
    end
  end
  private_constant :Probe
end
