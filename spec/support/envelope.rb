# frozen_string_literal: true

require "digest"
require "stringio"

# A dump's values, read and written as docs/dump-format.md says.
module Envelope
  START = "OPENCLRB\1\0\0\0".b.freeze
  CONSTANTS = { "n" => nil, "t" => true, "f" => false }.freeze

  module_function

  def seal(value) = (START + encode(value)).then { |bytes| bytes + Digest::SHA256.digest(bytes) }

  def unseal(dump) = decode(StringIO.new(dump.delete_prefix(START)))

  def encode(value)
    case value
    when String then [value.encoding == Encoding::BINARY ? "b" : "s", value.bytesize, value].pack("aQ<a*")
    when Integer then ["i", value].pack("aQ<")
    when Array then ["a", value.size].pack("aQ<") + value.map { |item| encode(item) }.join
    when Hash then ["h", value.size].pack("aQ<") + value.flatten.map { |item| encode(item) }.join
    else CONSTANTS.key(value)
    end
  end

  def decode(input)
    CONSTANTS.fetch(input.read(1)) do |tag|
      number = input.read(8).unpack1("Q<")
      case tag
      when "i" then number
      when "a" then Array.new(number) { decode(input) }
      when "h" then Array.new(number) { [decode(input), decode(input)] }.to_h
      else input.read(number).force_encoding(tag == "s" ? "UTF-8" : "BINARY")
      end
    end
  end
end
