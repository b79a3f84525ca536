# frozen_string_literal: true

module OpenCL
  # All that a build needs, as plain data: it can be hashed, sent to a helper and dumped.
  # +code+ is text, bytes, or one binary for each device. +headers+ are texts by their paths, if there are any.
  # A +volatile+ recipe may read files that it does not hold.
  Recipe = Struct.new(:kind, :code, :headers, :options, :constants, :parts, :volatile, keyword_init: true) do
    class << self
      def link(parts, library, options)
        raise ArgumentError, "link needs at least one part" if parts.empty?

        new(kind: library ? "library" : "link", parts:, options: Options.new(options).only_flags,
            volatile: parts.any?(&:volatile))
      end

      def binary(binary, devices, options)
        code = devices.map do |device|
          raise ArgumentError, "no binary for #{device.name}" if binary.is_a?(Hash) && !binary.key?(device)

          bytes = binary.is_a?(Hash) ? binary[device] : binary
          if Check.instance(bytes, String, "a binary").empty?
            raise InvalidBinaryError, "the binary for #{device.name} is empty"
          end
          if Envelope.sealed?(bytes)
            raise InvalidBinaryError, "this is a dump, not a driver's binary; open it with load_program"
          end

          raise InvalidBinaryError, "the binary is cut short or damaged" if Native::Program.is_cut_short(bytes)

          bytes.b
        end
        new(kind: "binary", code:, options: Options.new(options).only_flags)
      end

      def spirv(bytes, constants, options)
        code = Check.instance(bytes, String, "a SPIR-V module").b
        new(kind: "spirv", code:, constants: SpirV.new(code).encode(constants),
            options: Options.new(options).only_flags)
      end

      def built_in(names, devices)
        known = devices.map(&:built_in_kernels).inject(:&)
        names = names.map { |name| Check.string(name, "a kernel's name") }
        if names.empty? || (names - known).any?
          raise ArgumentError, "name some of the built-in kernels: #{known.join(", ")}"
        end

        new(kind: "built_in", code: names.join(";"), options: [])
      end

      def from_data(data) = new(**data.transform_keys(&:to_sym), parts: data["parts"]&.map { |part| from_data(part) })
    end

    def to_data = to_h.merge(parts: parts&.map(&:to_data)).compact.transform_keys(&:name)

    def with(**changes) = self.class.new(**to_h, **changes)

    def executable? = !%w[object library].include?(kind)

    def text? = %w[source object].include?(kind)

    # The sources that it is made of.
    def sources = parts ? parts.flat_map(&:sources) : [self].select(&:text?)

    # All their text without comments, for a rough look at what they may hold.
    def words = @words ||= sources.flat_map(&:texts).map { |text| Comments.blank(text.scrub) }.join("\n")

    def texts = [*headers&.values, code]

    def may_print? = sources.any? ? words.include?("printf") : Array(code).any? { |bytes| bytes.include?("printf") }

    def opencl_c2? = in_opencl_c2.any?

    def replacing(source, replacement)
      equal?(source) ? replacement : with(parts: parts&.map { |part| part.replacing(source, replacement) })
    end

    def debug_flags = options.grep(/\A-g(\d|dwarf.*|line-tables-only)?\z/) | parts.to_a.flat_map(&:debug_flags)

    def without_debug_flags = with(options: options - debug_flags, parts: parts&.map(&:without_debug_flags))

    # OpenCL C 2 lets the last work-group be smaller.
    def uneven_groups? = in_opencl_c2.any? { |it| !it.options.include?("-cl-uniform-work-group-size") }

    # Whether its kernels may enqueue kernels. A binary does not tell, nor a text with unseen headers.
    def may_enqueue?
      return kind == "binary" || SpirV.new(code).enqueues? if %w[spirv binary].include?(kind)

      opencl_c2? && (volatile || words.match?(/enqueue_|_queue\b|\bqueue_t\b|##|\S\\\n/))
    end

    private

    def in_opencl_c2 = [self, *sources].select { |it| it.options.any?(/\A-cl-std=CL[23]/) }
  end
  private_constant :Recipe
end
