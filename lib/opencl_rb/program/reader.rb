# frozen_string_literal: true

module OpenCL
  # Has the extension preprocess a source as the driver would. The driver is asked for those of its macros that the
  # source's conditions consult.
  class Reader
    # Where the extension cannot go on, and why. It gives these as Arrays.
    Obstacle = Struct.new(:file, :line, :reason)

    KERNEL = "opencl_rb_macros"
    # For each macro: whether it is defined, and its text.
    BYTES = 128
    # Most sources ask for these alone, and then share one answer.
    USUAL = %w[cl_khr_fp64 cl_khr_fp16 cl_amd_fp64 __cplusplus __OPENCL_VERSION__ __OPENCL_C_VERSION__].freeze

    def self.or_obstacle(outcome) = outcome.is_a?(Array) ? Obstacle.new(*outcome) : outcome

    def initialize(builder)
      @builder = builder
      @context = builder.context
      @read = {}.compare_by_identity
    end

    # @param recipe [Recipe] of one text
    # @return [Native::Source, Obstacle]
    def [](recipe) = @read[recipe] ||= read(recipe)

    # The same recipe without headers, for a driver that cannot be given files.
    def expand(recipe)
      recipe.sources.select(&:headers).inject(recipe) do |whole, source|
        next whole if self[source].is_a?(Obstacle)

        whole.replacing(source, source.with(code: self[source].expanded, headers: nil))
      end
    end

    private

    def read(recipe)
      texts = [recipe.code, recipe.headers.to_a]
      asked, presumed = Native::Source.consulted_names(texts)
      if asked.any? && !@context.devices.map(&:name).uniq.one?
        return Obstacle.new(nil, nil, "the context's devices may preprocess it differently")
      end

      defined = asked.empty? ? [] : macros(questions(USUAL | asked, presumed), recipe.options.grep(/\A-cl-/))
      Reader.or_obstacle(Native::Source.read(texts, defined, presumed, @context.device.address_bits))
    rescue BuildError, TimeoutError => e
      Obstacle.new(nil, nil, "the driver did not tell its macros (#{e.message.lines.first.chomp})")
    end

    # For each macro to define, the condition that it is. An operator such as +__has_builtin+ has one for each operand.
    def questions(names, others)
      operators, operands = names.partition { |name| name.match?(/\A__(has|is)_/) }
      answers = operators.product(operands + others).map do |operator, operand|
        ["opencl_rb#{operator}_#{operand}", ["defined(#{operator}) && !defined(#{operand})", "#{operator}(#{operand})"]]
      end
      # In OpenCL C, +true+ is true in a condition without being a macro.
      names.to_h { |name| [name, [name == "true" ? name : "defined(#{name})"]] }.merge(answers.to_h)
    end

    # @return [Array<Array(String, String)>] those that are defined, with their texts
    def macros(questions, options)
      recipe = Recipe.new(kind: "source", code: probe(questions), options:)
      words = @builder.remembering("macros", recipe) do
        Scope.around(@builder.build(recipe).first) { |it| Probe.run(@context, it, KERNEL, questions.size * BYTES / 8) }
      end
      questions.keys.zip(words.pack("Q*").unpack("Z#{BYTES}" * questions.size)).filter_map do |name, text|
        [name, text.end_with?(")") ? Text.utf8(text[1...-1]) : name] unless text.empty?
      end
    end

    def probe(questions)
      copies = questions.each_with_index.map do |(name, conditions), index|
        text = name.match?(/__(has|is)_|\Atrue\z/) ? "1" : name
        copy = "opencl_rb_copy((__global char *)opencl_rb_words + #{index * BYTES}, OPENCL_RB_TEXT((#{text})));"
        [*conditions.map { |condition| "#if #{condition}" }, copy, *conditions.map { "#endif" }]
      end
      <<~CL
        #define OPENCL_RB_QUOTE(text) #text
        #define OPENCL_RB_TEXT(text) OPENCL_RB_QUOTE(text)
        void opencl_rb_copy(__global char *to, __constant char *from) {
          for (int at = 0; at < #{BYTES - 1} && from[at]; at++) to[at] = from[at];
        }
        __kernel void #{KERNEL}(__global ulong *opencl_rb_words) {
        #{copies.join("\n")}
        }
      CL
    end
  end
  private_constant :Reader
end
