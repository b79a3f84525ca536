# frozen_string_literal: true

module OpenCL
  # Makes a StructType from a source's own declaration. The extension finds the fields' names, and the device's compiler
  # tells their types and places.
  class StructReader
    # The struct itself, or a field. +path+ leads to its first element.
    Member = Struct.new(:name, :rank, :struct_name, :fields, :path) do
      def self.from((name, rank, inner), outer)
        path = [outer&.path, name].compact.join(".")
        new(name, rank, nil, nil, "#{path}#{"[0]" * rank}").tap do |member|
          member.struct_name = inner && (inner.first || "#{outer.struct_name}_#{name}")
          member.fields = inner&.last&.map { |parts| from(parts, member) }
        end
      end

      def all = [self, *fields&.flat_map(&:all)]
    end

    # @raise [KeyError, UnsupportedError]
    def self.find(signatures, name)
      origin = signatures.origin
      raise UnsupportedError, "without the source, the layout of #{name} cannot be found" unless origin&.sources&.any?

      known = origin.sources.flat_map do |source|
        text = signatures.reader[source]
        outcome, *details = text.is_a?(Reader::Obstacle) ? [:unusable, text.reason] : text.look_up_struct(name)
        return new(Probe.new(signatures.builder, origin, source), name, *details).type if outcome == :found
        next details.first if outcome == :missing

        raise UnsupportedError, "struct #{name} cannot be taken from the source: #{details.first}"
      end
      raise KeyError.new("no struct named #{name.inspect}; the source has #{known.empty? ? "none" : known.join(", ")}" \
                         "#{Check.suggestion(name, known)}", key: name)
    end

    # @param probe [Probe] of the source that declares it
    # @param spelling [String] how C names it
    def initialize(probe, name, spelling, members)
      @probe = probe
      @spelling = spelling
      @root = Member.new(name, 0, name, nil, nil)
      @root.fields = members.map { |parts| Member.from(parts, @root) }
    end

    # @return [StructType]
    def type
      questions = @root.all.map { |member| questions(member) }
      answers = @probe.ask(questions.flatten, [@spelling, *@root.all.map(&:name)])
      @answers = @root.all.zip(questions).to_h { |member, asked| [member.path, answers.shift(asked.size)] }
      struct_of(@root)
    rescue BuildError => e
      error = e.diagnostics.find { |diagnostic| diagnostic.severity == :error }
      raise UnsupportedError, "the layout of #{@spelling} cannot be found: #{error&.message || e.message}", cause: nil
    end

    private

    # Its offset, type and alignment, then the size of an element, and of each array around that.
    def questions(member)
      value = member.path ? "((#{@spelling} *)0)->#{member.path}" : "*(#{@spelling} *)0"
      [member.path ? "__builtin_offsetof(#{@spelling}, #{member.path})" : "0", Probe.classify("__typeof__(#{value})"),
       "__alignof__(__typeof__(#{value}))",
       *(0..member.rank).map { |level| "sizeof(#{value[0, value.size - (3 * level)]})" }]
    end

    def struct_of(struct)
      start, _, alignment, size = @answers[struct.path]
      fields = struct.fields.to_h { |member| [member.name, declaration(member)] }
      offsets = struct.fields.map { |member| @answers[member.path].first - start }
      Factory.make(StructType, struct.struct_name, fields, Placement.new(offsets, size, alignment))
    end

    def declaration(member)
      _, kind, _, *sizes = @answers[member.path]
      type = member.fields ? struct_of(member) : Probe.type_for(kind)
      unless member.fields || (ElementType.numeric?(type) && ElementType.for(type).bytesize == sizes.first)
        raise UnsupportedError, "#{@root.name}.#{member.path} is no number, vector or struct that Ruby can hold"
      end

      [type, *sizes.each_cons(2).map { |element, array| array / element }.reverse]
    end
  end
  private_constant :StructReader
end
