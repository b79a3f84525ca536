# frozen_string_literal: true

module OpenCL
  # Takes a Recipe through the cache and the helper process to a program.
  class Builder
    attr_reader :context

    def initialize(context, cache: true, isolate: true, timeout: nil, checked: nil)
      @context = context
      @checked = Check.checked(checked).nil? ? Settings.checked : checked
      @cache = cache
      @isolate = isolate && Settings.isolate?
      @timeout = Check.timeout(timeout)
    end

    # @return [Program]
    def program(recipe, source = nil, origin: recipe, signatures: nil)
      recipe = origin = Reader.new(self).expand(recipe) unless takes_files?(recipe)
      native, report = build(recipe, source)
      signatures ||= { "kernels" => report["kernels"] }
      compiler.open_device_queues(origin || recipe)
      build = Build.new(recipe, source, report["log"], Signatures.new(signatures, origin, self), @checked)
      Factory.make(Program, context, native, build)
    end

    # @return [Array(Native::Program, Hash)] the program, with its "log" and "kernels"
    def build(recipe, source = nil)
      context.raw_handle # Raises if it is released.
      @deadline = @timeout && (Units.now + @timeout)
      failure = BuildFailure.new(recipe, source, context)
      Progress.showing("building #{failure.title}") do
        LinkerCheck.run(context, time_left) if Settings.isolate? && recipe.kind != "binary"
        cached(recipe) || first_build(recipe, failure)
      end
    rescue Compiler::Failure => e
      raise failure.refused(e), cause: nil
    rescue TimeoutError
      raise failure.timed_out(@timeout), cause: nil
    end

    def isolate? = @isolate

    # What the block gives for +recipe+, kept in the cache under +purpose+.
    def remembering(purpose, recipe)
      key = key_for(purpose, recipe)
      (key && Cache.fetch(key)) || yield.tap { |value| Cache.store(key, value) if key && value }
    end

    private

    def takes_files?(recipe)
      recipe.sources.filter_map(&:headers).all? do |headers|
        !Native.has_quirk(context.device, :builds_elsewhere) && HeaderFolder.writable?(headers)
      end
    end

    def key_for(purpose, recipe)
      return if !@cache || recipe.volatile

      Cache.key(purpose, recipe.to_data, context.devices.map { |device| Dump.identity(device) })
    end

    def time_left = @deadline && [@deadline - Units.now, 0].max

    def compiler = Compiler.new(context, time_left)

    def cached(recipe)
      report = key_for("build", recipe)&.then { |key| Cache.fetch(key) }
      [load_built(recipe, report), report] if report
    rescue Compiler::Failure
      nil
    end

    def first_build(recipe, failure)
      report = trial(recipe, failure) if @isolate
      native = report ? load_built(recipe, report) : compiler.run(recipe)
      Scope.prepare(native) do
        report ||= compiler.report(native, recipe, binaries: @cache && keeps_binaries?(recipe))
        key_for("build", recipe)&.then { |key| Cache.store(key, report) }
      end
      [native, report]
    end

    def load_built(recipe, report)
      binaries = report["binaries"]
      return compiler.run(recipe) if binaries.nil? || binaries.any?(&:empty?)

      compiler.run(Recipe.new(kind: "binary", code: binaries, options: recipe.options))
    rescue Compiler::Failure
      binaries ? compiler.run(recipe) : raise
    end

    def keeps_binaries?(recipe)
      recipe.kind == "source" && recipe.debug_flags.empty? &&
        !Native.has_quirk(context.device, :prefers_source_to_binaries)
    end

    def trial(recipe, failure)
      Isolation.build(context, recipe, binaries: keeps_binaries?(recipe), timeout: time_left)
    rescue Isolation::Death => e
      raise failure.crashed(e, (recipe.debug_flags if builds_without_debug_flags?(recipe))), cause: nil
    end

    def builds_without_debug_flags?(recipe)
      recipe.debug_flags.any? &&
        Isolation.build(context, recipe.without_debug_flags, binaries: false, timeout: time_left)
    rescue Isolation::Death, Compiler::Failure, TimeoutError
      false
    end
  end
  private_constant :Builder
end
