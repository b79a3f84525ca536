# frozen_string_literal: true

module OpenCL
  # Reads from a SPIR-V module what it needs, and the types of its specialization constants.
  class SpirV
    MAGIC = 0x07230203
    HEADER_WORDS = 5
    CAPABILITY = 17
    DEVICE_ENQUEUE = 19
    TYPE_BOOL = 20
    TYPE_INT = 21
    TYPE_FLOAT = 22
    SPEC_CONSTANTS = (48..50)
    DECORATE = 71
    SPEC_ID = 1
    REALS = { 16 => "half", 32 => "float", 64 => "double" }.freeze
    INTEGERS = { 8 => "char", 16 => "short", 32 => "int", 64 => "long" }.freeze

    def initialize(bytes)
      @words = bytes.unpack(bytes.unpack1("N") == MAGIC ? "N*" : "V*")
      return if @words.first == MAGIC && @words.size > HEADER_WORDS && (bytes.bytesize % 4).zero?

      raise InvalidBinaryError, "this is not a SPIR-V module"
    end

    # @return [Array<Array(Integer, String)>] each constant's id and bytes
    def encode(constants)
      types = constant_types
      Check.instance(constants, Hash, "constants:").map do |id, value|
        type = types[id] or raise ArgumentError,
                                  "the module has no specialization constant #{id.inspect}; it has #{types.keys.sort}"
        [id, bytes_of(id, type, value)]
      end
    end

    def enqueues?
      each_instruction { |opcode, first| return true if opcode == CAPABILITY && first == DEVICE_ENQUEUE }
      false
    end

    private

    # SPIR-V for OpenCL does not say whether an integer is signed.
    def bytes_of(id, (opcode, width), value)
      return [Check.choice(value, { false => 0, true => 1 }, "constant #{id}")].pack("C") if opcode == TYPE_BOOL

      names = opcode == TYPE_FLOAT ? REALS : INTEGERS
      is_unsigned = opcode == TYPE_INT && value.is_a?(Integer) && value.positive?
      ElementType.for("#{"u" if is_unsigned}#{names[width]}").pack_one(value)
    rescue TypeError, RangeError => e
      raise e.class, "constant #{id} #{e.message}"
    end

    def constant_types
      types = {}
      constants = {}
      ids = {}
      each_instruction do |opcode, first, second, third|
        types[first] = [opcode, second] if opcode.between?(TYPE_BOOL, TYPE_FLOAT)
        constants[second] = first if SPEC_CONSTANTS.cover?(opcode)
        ids[third] = first if opcode == DECORATE && second == SPEC_ID
      end
      ids.transform_values { |result| types[constants[result]] }
    end

    def each_instruction
      at = HEADER_WORDS
      while at < @words.size
        length = @words[at] >> 16
        if length.zero? || at + length > @words.size
          raise InvalidBinaryError, "this SPIR-V module is damaged at word #{at}"
        end

        yield @words[at] & 0xFFFF, *@words[at + 1, [length - 1, 3].min]
        at += length
      end
    end
  end
  private_constant :SpirV
end
