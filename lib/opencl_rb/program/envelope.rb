# frozen_string_literal: true

require "digest/sha2"

module OpenCL
  # The checksummed file format of dumps and cache entries. See docs/dump-format.md.
  module Envelope
    MAGIC = "OPENCLRB".b
    VERSION = 1
    DIGEST_SIZE = 32
    CONSTANTS = { "n" => nil, "t" => true, "f" => false }.freeze
    DEEPEST = 64

    # The bytes are not a whole, sound envelope.
    class Damaged < StandardError; end

    class << self
      def sealed?(bytes) = bytes.byteslice(0, MAGIC.size).b == MAGIC

      def seal(value)
        encode(value, MAGIC + [VERSION].pack("V")).then { |bytes| bytes << Digest::SHA256.digest(bytes) }
      end

      def unseal(bytes)
        unless sealed?(bytes)
          raise Damaged, "it does not start as a dump does; for a driver's own binary use build_binary"
        end

        body = bytes.b.byteslice(0, [bytes.bytesize - DIGEST_SIZE, 0].max)
        unless bytes.b.end_with?(Digest::SHA256.digest(body))
          raise Damaged, "its checksum is wrong, so it is cut short or damaged"
        end

        version = body.byteslice(MAGIC.size, 4)&.unpack1("V")
        if version != VERSION
          raise Damaged, "it has format version #{version}; upgrade opencl_rb, which reads version #{VERSION}"
        end

        Reader.new(body, MAGIC.size + 4).whole
      end

      def encode(value, out = "".b)
        case value
        when String then out << [value.encoding == Encoding::BINARY ? "b" : "s", value.bytesize, value].pack("aQ<a*")
        when Integer then out << ["i", value].pack("aQ<")
        when Array then value.inject(out << ["a", value.size].pack("aQ<")) { |_, item| encode(item, out) }
        when Hash then value.flatten.inject(out << ["h", value.size].pack("aQ<")) { |_, item| encode(item, out) }
        else out << CONSTANTS.key(value)
        end
      end
    end

    # Decodes a value, trusting no length in it.
    class Reader
      def initialize(bytes, position)
        @bytes = bytes
        @position = position
      end

      def whole = value(0).tap { raise Damaged, "it has bytes after its end" if @position != @bytes.bytesize }

      private

      def value(depth)
        raise Damaged, "it is nested too deeply" if depth > DEEPEST

        case (tag = take(1))
        when "i" then take(8).unpack1("Q<")
        when "b" then take(count)
        when "s" then take(count).force_encoding(Encoding::UTF_8)
        when "a" then Array.new(count) { value(depth + 1) }
        when "h" then Array.new(count) { [value(depth + 1), value(depth + 1)] }.to_h
        else CONSTANTS.fetch(tag) { raise Damaged, "it holds an unknown kind of value" }
        end
      end

      def count = within(take(8).unpack1("Q<"))

      def take(length) = @bytes.byteslice((@position += within(length)) - length, length)

      def within(length) = @position + length <= @bytes.bytesize ? length : raise(Damaged, "it is cut short")
    end
  end
  private_constant :Envelope
end
