# frozen_string_literal: true

module OpenCL
  class NDArray
    class << self
      # @return [Hash] its +:type+, +:kind+ and +:bits+; for numbers +:min+ and +:max+; and for reals, or the parts of
      #   complex numbers, +:epsilon+ and +:smallest_normal+
      def type_info(type) = Types.info(Types.check(type))

      # @param types [Array<Symbol, NDArray>]
      # @return [Symbol] the type that operands of these meet in
      def result_type(*types) = Arrays.promote(types.map { |type| type.is_a?(NDArray) ? type.type : Types.check(type) })

      # Whether an operation on the two gives +to+.
      def can_cast?(from, to) = result_type(from, to) == result_type(to)
    end

    # The element types, as far as Ruby's own data needs them.
    module Types
      SIZES = {
        bool: 1, char: 1, uchar: 1, short: 2, ushort: 2, int: 4, uint: 4, long: 8, ulong: 8, half: 2, float: 4,
        double: 8, cfloat: 8, cdouble: 16
      }.freeze
      # NumPy's names, and Numo's.
      ALIASES = {
        int8: :char, uint8: :uchar, int16: :short, uint16: :ushort, int32: :int, uint32: :uint, int64: :long,
        uint64: :ulong, float16: :half, float32: :float, float64: :double, complex64: :cfloat, complex128: :cdouble,
        bit: :bool, sfloat: :float, dfloat: :double, scomplex: :cfloat, dcomplex: :cdouble
      }.freeze
      NAMES = SIZES.keys.to_h { |type| [type, type] }.merge(ALIASES).freeze
      PARTS = { cfloat: :float, cdouble: :double }.freeze
      # The bits of a fraction, and the greatest exponent.
      REALS = { half: [10, 15], float: [23, 127], double: [52, 1023] }.freeze
      USUAL_RANGES = { int: -(2**31)...(2**31), long: -(2**63)...(2**63), ulong: 0...(2**64) }.freeze

      module_function

      # @param type [Symbol, Class] by any of its names, or as Numo's class
      # @return [Symbol] our own name
      def check(type)
        name = type.is_a?(Class) && type.name&.start_with?("Numo::") ? type.name[6..].downcase.to_sym : type
        (NAMES[name] if name.is_a?(Symbol)) || Check.choice(type, SIZES, "an array's type")
      end

      # What a buffer holds it as.
      def storage(type) = type == :bool ? :uchar : (PARTS[type] && :"#{PARTS[type]}2") || type

      def real?(type) = REALS.key?(type)

      def complex?(type) = PARTS.key?(type)

      def inexact?(type) = real?(type) || complex?(type)

      def part(type) = PARTS.fetch(type, type)

      def epsilon(type) = 2.0**-REALS[part(type)].first

      def largest(type) = (2 - epsilon(type)) * (2.0**REALS[part(type)].last)

      def info(type)
        bits = 8 * SIZES[type]
        return { type:, kind: :bool, bits: } if type == :bool
        return { type:, kind: :unsigned, bits:, min: 0, max: (2**bits) - 1 } if type.start_with?("u")
        return { type:, kind: :signed, bits:, min: -(2**(bits - 1)), max: (2**(bits - 1)) - 1 } unless inexact?(type)

        { type:, kind: real?(type) ? :real : :complex, bits:, min: -largest(type), max: largest(type),
          epsilon: epsilon(type), smallest_normal: 2.0**(1 - REALS[part(type)].last) }
      end

      # What sums and products of +type+ are kept in.
      def accumulator(type)
        return type == :half ? :float : type if inexact?(type)

        type.start_with?("u") ? :ulong : :long
      end

      # The smallest of the usual types that holds all of +values+.
      def infer(values, real)
        return real if values.empty?
        return :bool if values.first in true | false
        return values.any?(Complex) ? PARTS.key(real) : real unless values.all?(Integer)

        bounds = values.minmax
        USUAL_RANGES.find { |_, range| bounds.all?(range) }&.first || :long
      end

      def require_span(span, real)
        span.finite? && span.abs <= largest(real) ? span : raise(RangeError, "cannot divide a span of #{span}")
      end

      # +value+ as a buffer of +type+ takes it. Raises unless it fits.
      def fit(value, type)
        return value ? 1 : 0 if value in true | false
        raise TypeError, "#{Check.excerpt(value)} is not true or false" if type == :bool

        Arrays.fit(value, type)
        value
      end
    end
    private_constant :Types
  end
end
