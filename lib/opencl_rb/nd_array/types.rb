# frozen_string_literal: true

module OpenCL
  class NDArray
    # The element types, as far as Ruby's own data needs them.
    module Types
      SIZES = {
        bool: 1, char: 1, uchar: 1, short: 2, ushort: 2, int: 4, uint: 4, long: 8, ulong: 8, float: 4, double: 8
      }.freeze
      USUAL_RANGES = { int: -(2**31)...(2**31), long: -(2**63)...(2**63), ulong: 0...(2**64) }.freeze
      LARGEST = { float: (2.0**128) - (2.0**104), double: Float::MAX }.freeze

      module_function

      def check(type) = Check.choice(type, SIZES, "an array's type") && type

      def storage(type) = type == :bool ? :uchar : type

      def real?(type) = type.equal?(:float) || type.equal?(:double)

      # What sums and products of +type+ are kept in.
      def accumulator(type)
        return type if real?(type)

        type.start_with?("u") ? :ulong : :long
      end

      # The smallest of the usual types that holds all of +values+.
      def infer(values, real)
        return real if values.empty?
        return :bool if values.first in true | false
        return real unless values.all?(Integer)

        bounds = values.minmax
        USUAL_RANGES.find { |_, range| bounds.all?(range) }&.first || :long
      end

      def require_span(span, real)
        span.finite? && span.abs <= LARGEST[real] ? span : raise(RangeError, "cannot divide a span of #{span}")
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
