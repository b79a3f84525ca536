# frozen_string_literal: true

module OpenCL
  # Source as people save it, turned into UTF-8 with plain line ends.
  module Text
    LIMIT = 64 << 20
    MARKS = {
      "\xFF\xFE\0\0".b => Encoding::UTF_32LE, "\0\0\xFE\xFF".b => Encoding::UTF_32BE,
      "\xFF\xFE".b => Encoding::UTF_16LE, "\xFE\xFF".b => Encoding::UTF_16BE
    }.freeze
    NOT_TEXT = /[\x00-\x08\x0E-\x19\x1C-\x1F]/

    class << self
      def read(path)
        stat = File.stat(path)
        unless stat.file?
          raise ArgumentError, "#{path} is #{stat.directory? ? "a folder" : "a #{stat.ftype}"}, not a source file"
        end

        require_fit(stat.size, path)
        text = decode(File.binread(path))
        return text unless text.match?(NOT_TEXT)

        raise ArgumentError, "#{path} is a binary file, not OpenCL C; see build_binary, build_spirv and load_program"
      rescue SystemCallError => e
        raise ArgumentError, "cannot read #{path}: #{e.message.sub(/ @ .*/m, "")}"
      end

      def from_string(string, name)
        require_fit(Check.instance(string, String, name).bytesize, name)
        is_known = string.valid_encoding? && ![Encoding::BINARY, Encoding::UTF_8].include?(string.encoding)
        Check.string(decode(is_known ? string.encode(Encoding::UTF_8, undef: :replace).b : string.b, guess: false),
                     name)
      end

      def require_fit(bytes, name)
        return if bytes <= LIMIT

        raise ArgumentError, "#{name} is #{Units.bytes(bytes)}; a source may be #{Units.bytes(LIMIT)} at most"
      end

      # Bytes that are not UTF-8 are taken as Latin-1.
      def utf8(bytes) = bytes.dup.force_encoding(Encoding::UTF_8).scrub { |stray| stray.bytes.pack("U*") }

      private

      def decode(bytes, guess: true)
        wide = MARKS.find { |mark, _| bytes.start_with?(mark) }&.last || (unmarked_utf16(bytes) if guess)
        text = wide ? bytes.dup.force_encoding(wide).encode(Encoding::UTF_8, invalid: :replace) : utf8(bytes)
        # Joined files carry marks inside; DOS editors end with Ctrl-Z; web pages paste no-break spaces.
        text = text.delete("\uFEFF").tr("\u00A0", " ") unless text.ascii_only?
        text = text.delete_suffix("\x1A").gsub(/\r+\n|\r/, "\n")
        text.end_with?("\n") ? text : "#{text}\n"
      end

      def unmarked_utf16(bytes)
        return unless bytes.bytesize.even? && bytes.include?("\0")

        pairs = bytes.byteslice(0, 4096).bytes.each_slice(2).to_a
        return Encoding::UTF_16LE if pairs.count { |low, high| high.zero? && low.positive? } * 2 > pairs.size

        Encoding::UTF_16BE if pairs.count { |high, low| high.zero? && low.positive? } * 2 > pairs.size
      end
    end
  end
  private_constant :Text
end
