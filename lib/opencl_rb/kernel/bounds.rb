# frozen_string_literal: true

module OpenCL
  # Finds a kernel's source for the extension's bounds checks, and builds the twins that they ask for.
  class Bounds
    REPORTS = [{ "type_name" => "uint*", "address_space" => "global", "resolved" => "uint" },
               { "type_name" => "uint", "address_space" => "private", "resolved" => "uint" }].freeze
    SIZE = { "type_name" => "ulong", "address_space" => "private", "resolved" => "ulong" }.freeze

    def initialize(build, name, drivers_name)
      @build = build
      @signatures = build.signatures
      @name = name
      @drivers_name = drivers_name
    end

    # @return [Array<Kernel::UncheckedAccess>]
    def unchecked
      (study.is_a?(Reader::Obstacle) ? [study.to_a] : study.unchecked)
        .map { |file, line, reason| Kernel::UncheckedAccess.new(*@build.place(file, line), reason) }
    end

    # @return [Native::Study, String] or why there is none
    def proof = study.is_a?(Reader::Obstacle) ? unchecked.first.to_s : study

    def prints?
      return false unless @build.may_print?

      study.is_a?(Reader::Obstacle) || study.calls_other_parts || study.mentions("printf")
    end

    # @param sites [Array<Integer>, nil] the accesses to check, or all
    # @return [Array, String] what the extension needs of a twin, or why there is none
    def twin(sites)
      code, names = study.twin(sites, form)
      options = Debugging.for_twin(context.device, source.options)
      part = source.with(code:, headers: nil, volatile: false, options:)
      recipe = origin.replacing(source, part)
      declarations = twin_declarations
      locations = study.locations
      places = locations.uniq.to_h { |location| [location, @build.place(*location)] }
      bytes = @signatures.private_bytes_of(recipe, part, Native::Study::TWIN => declarations)
      [make(recipe, declarations), names, locations.map(&places), bytes]
    rescue BuildError, TimeoutError, ArgumentError => e
      "its checked twin does not build: #{e.message.lines.first(2).map(&:strip).join(" ")}"
    end

    private

    def origin = @signatures.origin

    def source = @source ||= @signatures.source_of(@drivers_name)

    def study = @study ||= source ? study_of(@signatures.reader[source]) : obstacle("there is no source of #{@name}")

    def study_of(text)
      return text if text.is_a?(Reader::Obstacle)

      study = Reader.or_obstacle(Native::Study.of(text, @name))
      may_share_state = !study.is_a?(Reader::Obstacle) && study.calls_other_parts && origin.opencl_c2?
      may_share_state ? obstacle("other parts may keep values between launches, which a twin cannot share") : study
    end

    def obstacle(reason) = Reader::Obstacle.new(nil, nil, reason)

    def context = @signatures.builder.context

    # Whether it is a part, whether it is better unvectorized, and whether all is to be inlined.
    def form
      [!origin.text?, Native.has_quirk(context.device, :calls_slow_vectors) && source.options.none?(/-math|-mad-/),
       Native.has_quirk(context.device, :loses_arrays_at_barriers)]
    end

    def twin_declarations
      added = [*REPORTS, *study.bounded.select(&:itself).map { SIZE }].map { |row| Declaration.new(row) }
      @signatures.declarations(@drivers_name) + added
    end

    def make(recipe, declarations)
      Scope.around(@signatures.builder.build(recipe).first) do |program|
        description = [@name, Native::Study::TWIN, declarations.map(&:plan), @build.uneven_groups?(context), false,
                       prints?]
        Native::Kernel.create(context, program, description)
      end
    end
  end
  private_constant :Bounds
end
