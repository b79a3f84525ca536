# frozen_string_literal: true

module OpenCL
  # Turns rows of <tt>name => [query, format]</tt> into readers, and the driver's bytes into values.
  module Queries
    # A bit field, as Symbols. The names run from bit 0.
    Flags = Struct.new(:names) do
      def call(bytes) = names.select.with_index { |name, bit| name && Queries.number(bytes)[bit] == 1 }
    end

    # A value with a name.
    Choice = Struct.new(:names) do
      def call(bytes) = names.fetch(Queries.number(bytes), :unknown)
    end

    class << self
      def number(bytes) = bytes.ljust(8, "\0").unpack1("Q")

      def boolean(bytes) = number(bytes) != 0

      def sizes(bytes) = bytes.unpack("Q*")

      def text(bytes) = bytes.unpack1("Z*").force_encoding(Encoding::UTF_8).scrub.strip

      def words(bytes) = text(bytes).split

      def list(bytes) = text(bytes).split(";").map(&:strip).reject(&:empty?)

      def version(bytes) = number(bytes).then { |bits| "#{bits >> 22}.#{(bits >> 12) & 0x3FF}.#{bits & 0xFFF}" }

      def named_versions(bytes)
        (0...bytes.bytesize).step(68).map { |at| [text(bytes.byteslice(at + 4, 64)), version(bytes.byteslice(at, 4))] }
      end

      def decode(bytes, format) = format.is_a?(Symbol) ? public_send(format, bytes) : format.call(bytes)

      # A query that the driver does not know reads as nil. The answers never change, so they are kept.
      def define(owner, table)
        table.each do |name, (query, format)|
          owner.define_method(name) do
            @answers.fetch(name) { @answers[name] = Queries.answer(format) { @native.info(query) } }
          end
          owner.alias_method(:"#{name}?", name) if format == :boolean
        end
      end

      def answer(format)
        decode(yield, format).freeze
      rescue DriverError => e
        raise unless %i[CL_INVALID_VALUE CL_INVALID_OPERATION].include?(e.status)
      end
    end
  end
  private_constant :Queries
end
