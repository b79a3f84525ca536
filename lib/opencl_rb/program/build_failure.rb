# frozen_string_literal: true

module OpenCL
  # Words the exception for a build that failed, crashed or ran out of time.
  class BuildFailure
    SHOWN = 10

    def initialize(recipe, source, context)
      @recipe = recipe
      @source = source
      @devices = context.devices.map(&:name).uniq.join(", ")
    end

    def title
      @source&.title || { "binary" => "the binary", "spirv" => "the SPIR-V module" }.fetch(@recipe.kind, "the program")
    end

    def refused(failure)
      return invalid_binary("refused it with #{failure.status}", failure.log) if @recipe.kind == "binary"

      diagnostics = LogParser.for(@recipe, @source).parse(failure.log)
      heading = "#{title} failed to #{@recipe.parts ? "link" : "build"} on #{@devices}"
      BuildError.new("#{heading}#{explanation(failure, diagnostics)}", log: failure.log, diagnostics:)
    end

    def crashed(death, culprit_flags)
      return invalid_binary("crashed on it (#{death.message})", death.output) if @recipe.kind == "binary"

      advice = "This process is unharmed. Simplify the source or try other options, " \
               "and report it to the driver's makers."
      advice = "It seems to hold a recursive function, which OpenCL C forbids." if Recursion.suspected?(@recipe)
      if culprit_flags
        advice = "It builds without #{culprit_flags.join(" ")}: leave that out (and debug: true) on this driver."
      end
      CompilerCrashError.new("the compiler of #{@devices} crashed (#{death.message}) on #{title}, with #{options}. " \
                             "#{advice}#{"\nIts output:\n#{excerpt(death.output)}" unless death.output.empty?}",
                             signal: death.signal, log: death.output)
    end

    def timed_out(seconds) = TimeoutError.new("#{title} was still building on #{@devices} after #{seconds} s")

    private

    def options = @recipe.options.empty? ? "no options" : "options #{@recipe.options.join(" ").inspect}"

    def invalid_binary(what, output)
      InvalidBinaryError.new("the binary is damaged or was made for another device or driver: #{@devices} #{what}. " \
                             "Build it again from source.#{"\n#{excerpt(output)}" unless output.empty?}")
    end

    def explanation(failure, diagnostics)
      hint = "; a function may be defined in no part, or in two" if @recipe.parts
      hint = "; some packages of PoCL list built-in kernels but leave their sources out" if @recipe.kind == "built_in"
      return ": the driver gave #{failure.status} and an empty log, with #{options}#{hint}" if failure.log.empty?

      errors = diagnostics.select { |diagnostic| diagnostic.severity == :error }
      return " with #{failure.status} and #{options}:\n#{excerpt(failure.log)}" if errors.none?(&:file)

      rest = "... and #{errors.size - SHOWN} more: see the error's log" if errors.size > SHOWN
      [":", *errors.first(SHOWN), *rest].join("\n")
    end

    def excerpt(text) = text.size > 4000 ? "#{text[0, 4000]}\n... (the error's log has the rest)" : text
  end
  private_constant :BuildFailure
end
