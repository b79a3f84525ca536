# frozen_string_literal: true

module OpenCL
  # A program's kernels and their parameters. Drivers leave typedefs unresolved and structs
  # undescribed, so those are asked of the compiler when first needed.
  class Signatures
    ALIASES = {
      "unsigned" => "uint", "unsigned int" => "uint", "unsigned char" => "uchar", "unsigned short" => "ushort",
      "unsigned long" => "ulong", "signed char" => "char", "bool" => "uchar", "void" => "void",
      "sampler_t" => "sampler_t"
    }.freeze

    # The recipe that holds the source, if any does.
    attr_reader :origin
    attr_reader :builder

    def initialize(data, origin, builder)
      @kernels = data["kernels"].transform_values { |rows| rows.map { |row| name_known_type(row) } }
      @layouts = data.fetch("layouts", []).dup
      @origin = origin
      @builder = builder
      @probed = {}.compare_by_identity
      @structs = {}
    end

    def names = @kernels.keys

    def rows(kernel)
      source = source_of(kernel) if @kernels[kernel].any? { |row| unresolved?(row) }
      resolve(source) if source && !@probed[source]
      @kernels[kernel]
    end

    def declarations(kernel) = rows(kernel).map { |row| Declaration.new(row) }

    # @return [Integer, nil] a work-item's private memory: 0 if that is small, nil if it cannot be measured
    def private_bytes(kernel)
      return 0 if origin&.kind == "built_in"

      source = source_of(kernel) or return
      return 0 unless large_arrays?

      kernels = names.select { |name| source_of(name).equal?(source) }.to_h { |name| [name, declarations(name)] }
      private_bytes_of(origin, source, kernels, kernel)
    end

    # The same for a recipe that is made from the origin.
    def private_bytes_of(recipe, source, kernels, kernel = kernels.keys.first)
      return 0 unless large_arrays?

      StackProbe.new(@builder, recipe, source, kernels).bytes(kernel) if @builder.isolate?
    end

    def reader = @reader ||= Reader.new(@builder)

    # @return [StructType] as the source declares it
    def struct(name) = @structs[name] ||= StructReader.find(self, name)

    # For a Hash that is passed for a struct: one that the user has taken or declared, or else the source's own.
    def struct_for(name)
      @structs[name] || NamedStructs[name] || struct(name)
    rescue KeyError, UnsupportedError
      nil
    end

    def source_of(kernel)
      sources = origin ? origin.sources : []
      return sources.first if sources.one?

      name = Regexp.union(kernel, kernel.delete_prefix(KernelNames::PREFIX))
      sources.find { |source| source.words.match?(/\bvoid\s+#{name}\s*\([^;{]*\{/) }
    end

    # Whole, for a dump that may travel without its source.
    def to_data
      kernels = names.to_h { |kernel| [kernel, rows(kernel)] }
      kernels.each { |kernel, rows| rows.each { |row| verify_namesake(kernel, Declaration.new(row)) } }
      { "kernels" => kernels, "layouts" => @layouts }
    end

    # @raise [TypeError] unless the parameter's struct is laid out as +layout+
    def verify_layout(kernel, parameter, layout)
      type = pointee(parameter.type_name, parameter.pointer?)
      record = "#{kernel} #{type} #{layout.bytesize} #{layout.leaves.join(" ")}"
      return if @layouts.include?(record)

      source = source_of(kernel) or
        raise UnsupportedError, "#{kernel}: without the source, the layout of #{type} cannot be checked; " \
                                "build from the source, or for a buffer pass buffer.as(:void) to go on unchecked"
      is_own = origin.text? && @structs[layout.name].equal?(layout.type) && parameter.type.to_s == layout.name
      LayoutCheck.new(Probe.new(@builder, origin, source), type, layout).run unless is_own
      @layouts << record
    end

    private

    def verify_namesake(kernel, parameter)
      namesake = @structs[parameter.type.to_s] || NamedStructs[parameter.type] if parameter.struct?
      verify_layout(kernel, parameter, ElementType.for(namesake)) if namesake
    rescue TypeError, UnsupportedError
      nil
    end

    def name_known_type(row)
      return row if row["resolved"] || !row["type_name"]

      name = row["type_name"].sub(/\s*\*\z/, "").gsub(/\b(const|volatile|restrict|__\w+)\s+|\[\d*\]|\(\*\)/, "").strip
      name = name[/\A_Atomic\((.*)\)\z/, 1] || name[/\Aatomic_(u?int|u?long|float|double)\z/, 1] || name
      known = "void" if name.end_with?("*")
      known ||= ALIASES[name] || name[/\Aimage\dd\w*_t\z/] || (name if ElementType.numeric?(name))
      known ? row.merge("resolved" => known) : row
    end

    def unresolved?(row)
      row["type_name"] && !row["resolved"] && (!row["access"] || row.fetch("qualifiers", []).include?("pipe"))
    end

    def large_arrays?
      context = @builder.context
      (@has_large_arrays ||= [context.devices.any? { |it| Native.has_quirk(it, :private_memory_on_stack) } &&
        StackProbe.needed?(origin, context)]).first
    end

    def pointee(type_name, is_pointer)
      is_pointer && !type_name.end_with?("*") ? "__typeof__(*(#{type_name})0)" : type_name.sub(/\s*\*\z/, "")
    end

    # A struct behind a pointer may be incomplete, so only a value's size is asked.
    def questions(row)
      is_value = row["address_space"] == "private"
      type = pointee(row["type_name"], !is_value && !row["access"])
      [Probe.classify(type), is_value ? "sizeof(#{type})" : "0"]
    end

    def resolve(source)
      kernels = names.select { |kernel| source_of(kernel).equal?(source) }
      open_rows = @kernels.values_at(*kernels).flatten.select { |row| unresolved?(row) }.uniq { |row| questions(row) }
      answers = answers_for(open_rows, Probe.new(@builder, origin, source))
      kernels.each do |kernel|
        @kernels[kernel] = @kernels[kernel].map do |row|
          unresolved?(row) ? row.merge(answers.fetch(questions(row), {})) : row
        end
      end
      @probed[source] = true
    end

    # A type that cannot be asked about must not spoil it for the others.
    def answers_for(rows, probe)
      answers = probe.ask(rows.flat_map { |row| questions(row) }, rows.map { |row| row["type_name"] })
      rows.zip(answers.each_slice(2)).to_h do |row, (type, size)|
        [questions(row), { "resolved" => Probe.type_for(type), "bytesize" => size.nonzero? }.compact]
      end
    rescue BuildError
      rows.size > 1 ? rows.each_slice((rows.size + 1) / 2).map { |half| answers_for(half, probe) }.inject(:merge) : {}
    end
  end
  private_constant :Signatures
end
