# frozen_string_literal: true

require "stringio"

module OpenCL
  # Source as people save it, turned into what a compiler reads. The bytes of a literal stay as they are, so the result
  # need not be valid UTF-8.
  module Text
    LIMIT = 64 << 20
    NOT_TEXT = /[\x00-\x08\x0E-\x19\x1C-\x1F]/
    # C begins with an ASCII character, so in UTF-16 its first or second byte is zero.
    UNMARKED = { 0 => Encoding::UTF_16BE, 1 => Encoding::UTF_16LE }.freeze

    class << self
      def read(path)
        stat = File.stat(path)
        unless stat.file?
          raise ArgumentError, "#{path} is #{stat.directory? ? "a folder" : "a #{stat.ftype}"}, not a source file"
        end

        require_fit(stat.size, path)
        bytes = File.binread(path)
        text = decode(bytes, UNMARKED[bytes.index("\0")])
        return text unless text.b.match?(NOT_TEXT)

        raise ArgumentError, "#{path} is a binary file, not OpenCL C; see build_binary, build_spirv and load_program"
      rescue SystemCallError => e
        raise ArgumentError, "cannot read #{path}: #{e.message.sub(/ @ .*/m, "")}"
      end

      def from_string(string, name)
        require_fit(Check.instance(string, String, name).bytesize, name)
        is_known = string.valid_encoding? && ![Encoding::BINARY, Encoding::UTF_8].include?(string.encoding)
        decode(string.b, (string.encoding if is_known)).tap { |text| Check.string(text, name) }
      end

      def require_fit(bytes, name)
        return if bytes <= LIMIT

        raise ArgumentError, "#{name} is #{Units.bytes(bytes)}; a source may be #{Units.bytes(LIMIT)} at most"
      end

      # For showing. Bytes that are not UTF-8 are taken as Latin-1.
      def utf8(bytes) = bytes.dup.force_encoding(Encoding::UTF_8).scrub { |stray| stray.bytes.pack("U*") }

      private

      def decode(bytes, unless_marked)
        reader = StringIO.new(bytes)
        encoding = reader.set_encoding_by_bom || unless_marked || Encoding::UTF_8
        text = reader.read.force_encoding(encoding)
        text = text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace) unless encoding == Encoding::UTF_8
        # DOS editors end a file with Ctrl-Z.
        code = between_literals(text.b.delete_suffix("\x1A").gsub(/\r+\n|\r/, "\n"))
        (code.end_with?("\n") ? code : code << "\n").force_encoding(Encoding::UTF_8)
      end

      # Joined files carry marks inside, and web pages paste no-break spaces.
      def between_literals(code)
        return code if code.ascii_only?

        code.gsub(/#{Comments::TOKEN}|[^\0-\x7F]+/o) do |part|
          part.start_with?('"', "'") ? part : utf8(part).delete("\uFEFF").tr("\u00A0", " ").b
        end
      end
    end
  end
  private_constant :Text
end
