# frozen_string_literal: true

module OpenCL
  # Where a struct's fields lie, in their order.
  Placement = Struct.new(:offsets, :bytesize, :alignment)
  private_constant :Placement

  class StructType
    # A struct laid out as a compiler has said, or else by OpenCL C's rules.
    class Layout < ElementType
      # +lengths+ are those of a fixed array, outermost first.
      Field = Struct.new(:name, :element, :lengths, :offset) do
        def bytesize = lengths.inject(element.bytesize, :*)

        def fingerprint
          [name, lengths.size, offset, bytesize, element.native_values? ? element.name : element.fingerprint]
        end
      end

      IDENTIFIER = /\A[A-Za-z_]\w*\z/
      LARGEST = 1 << 30
      MOST_FIELDS = 1 << 16

      attr_reader :name, :fields, :alignment, :id
      # With those of the structs within it, which can double at each level.
      attr_reader :field_count
      # Equal where the leaves are, and found without listing them.
      attr_reader :fingerprint

      def initialize(type, name, declarations, placement)
        @name = identifier(name, "a struct's name")
        @fields = declarations.map { |field, declared| declare(identifier(field, "a field's name").to_sym, declared) }
        raise ArgumentError, "struct #{@name} needs at least one field" if fields.empty?

        @field_count = count_fields
        offsets, size, @alignment = (placement || natural_placement).to_a
        fields.zip(offsets) { |field, offset| field.offset = offset }
        Check.positive(size, "the size of struct #{@name}", LARGEST)
        @fingerprint = fields.map(&:fingerprint).hash
        @id = [@name, size, fingerprint].hash.abs
        super(type, Native::Element.record(@name, size, id))
      end

      def native_values? = false

      def scalar = type

      def lanes = 1

      def pack(values)
        values.each_with_index.with_object("".b) do |(value, index), bytes|
          bytes << pack_one(value)
        rescue ArgumentError, TypeError, RangeError => e
          raise e.class, "element #{index}: #{e.message}"
        end
      end

      def pack_one(value)
        value = value.to_h if value.is_a?(Value) || value.is_a?(Struct)
        unknown = Check.instance(value, Hash, "a #{name}").keys - fields.map(&:name)
        if unknown.any?
          raise ArgumentError, "#{name} has no field " \
                               "#{unknown.first.inspect}#{Check.suggestion(unknown.first, fields.map(&:name))}"
        end

        fields.each_with_object("\0".b * bytesize) do |field, bytes|
          bytes[field.offset, field.bytesize] = pack_field(field, value)
        end
      end

      def unpack(bytes)
        (0...bytes.bytesize).step(bytesize).map do |start|
          fields.to_h do |field|
            values = field.element.unpack(bytes.byteslice(start + field.offset, field.bytesize))
            [field.name, field.lengths.reverse.inject(values) { |list, length| list.each_slice(length).to_a }.first]
          end
        end
      end

      # @return [Array<Array>] each field, and the first number or vector in it: its path in C, its
      #   type if numeric, its offset and its size
      def leaves
        fields.flat_map do |field|
          first = "#{field.name}#{"[0]" * field.lengths.size}"
          whole = [field.name.to_s, nil, field.offset, field.bytesize]
          if field.element.native_values?
            next [whole, [first, field.element.name, field.offset, field.element.bytesize]]
          end

          inner = field.element.leaves.map do |path, type, offset, size|
            ["#{first}.#{path}", type, field.offset + offset, size]
          end
          [whole, *inner]
        end
      end

      # @return [String, nil] the path of a number that does not lie on a multiple of its size
      def unaligned_path(start = 0)
        fields.each do |field|
          element = field.element
          # If an array's first two elements are aligned, all are.
          [field.offset, field.offset + element.bytesize].first(field.bytesize / element.bytesize).each do |offset|
            if element.native_values?
              return field.name.to_s unless ((start + offset) % ElementType.for(element.scalar).bytesize).zero?
            elsif (inner = element.unaligned_path(start + offset))
              return "#{field.name}.#{inner}"
            end
          end
        end
        nil
      end

      # Its own declaration, after those of the structs within it.
      def declarations = @declarations ||= [*fields.map(&:element).grep(Layout).flat_map(&:declarations), typedef].uniq

      private

      def typedef
        is_natural = natural_placement == Placement.new(fields.map(&:offset), bytesize, alignment)
        gaps = is_natural ? [] : [0, *fields.map { |field| field.offset + field.bytesize }].zip(fields.map(&:offset))
        members = fields.zip(gaps).map do |field, (from, to)|
          "#{padding(from, to)}  #{field.element.name} #{field.name}#{field.lengths.map { |n| "[#{n}]" }.join};\n"
        end
        guard = "OPENCL_RB_STRUCT_#{name}"
        attributes = "__attribute__((packed, aligned(#{alignment}))) " unless is_natural
        "#ifndef #{guard}\n#define #{guard}\ntypedef struct #{attributes}#{name} {\n#{members.join}" \
          "#{padding(gaps.last&.first, bytesize)}} #{name};\n#endif\n"
      end

      def padding(from, to) = ("  uchar opencl_rb_gap_#{from}[#{to - from}];\n" if from && to > from)

      def count_fields
        count = fields.size + fields.map(&:element).grep(Layout).sum(&:field_count)
        Check.positive(count, "the count of fields in struct #{@name}, with nested ones,", MOST_FIELDS)
      end

      # Each field on a multiple of its own alignment.
      def natural_placement
        last_end = 0
        offsets = fields.map { |field| align(last_end, field.element.alignment).tap { last_end = _1 + field.bytesize } }
        widest = fields.map { |field| field.element.alignment }.max
        Placement.new(offsets, align(last_end, widest), widest)
      end

      def align(offset, alignment) = (offset + alignment - 1) / alignment * alignment

      def identifier(name, role)
        Check.string(name, role).tap do |text|
          raise ArgumentError, "#{role} must be a C identifier, not #{name.inspect}" unless text.b.match?(IDENTIFIER)
        end
      end

      def declare(name, declared)
        type, *lengths = declared.is_a?(Array) ? declared : [declared]
        raise ArgumentError, "field #{name} cannot be void" if [:void, "void"].include?(type)

        Field.new(name, ElementType.for(type), lengths.map { |length| Check.positive(length, "the length of #{name}") })
      end

      def pack_field(field, record)
        value = record.fetch(field.name) { raise ArgumentError, "is missing" }
        field.lengths.empty? ? field.element.pack_one(value) : field.element.pack(flatten(value, field.lengths))
      rescue ArgumentError, TypeError, RangeError => e
        raise e.class, "#{name}.#{field.name} #{e.message}"
      end

      def flatten(value, (length, *inner))
        unless value.is_a?(Array) && value.size == length
          raise ArgumentError, "takes an Array of #{length}, not #{Check.excerpt(value)}"
        end

        inner.empty? ? value : value.flat_map { |row| flatten(row, inner) }
      end
    end
    private_constant :Layout
  end
end
