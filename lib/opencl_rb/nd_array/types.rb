# frozen_string_literal: true

module OpenCL
  class NDArray
    # The element types, and which one two of them meet in.
    module Types
      SIZES = {
        bool: 1, char: 1, uchar: 1, short: 2, ushort: 2, int: 4, uint: 4, long: 8, ulong: 8, float: 4, double: 8
      }.freeze
      SIGNED = { 1 => :char, 2 => :short, 4 => :int, 8 => :long }.freeze
      RANGES = SIGNED.flat_map do |size, type|
        half = 1 << ((8 * size) - 1)
        [[type, -half...half], [:"u#{type}", 0...(2 * half)]]
      end.to_h.freeze
      # The least magnitude that rounds to an infinite float.
      FLOAT_OVERFLOW = (2.0**128) - (2.0**103)

      module_function

      def check(type) = Check.choice(type, SIZES, "an array's type") && type

      def storage(type) = type == :bool ? :uchar : type

      def real?(type) = type.equal?(:float) || type.equal?(:double)

      def integer?(type) = RANGES.key?(type)

      def signed?(type) = SIGNED.value?(type)

      def unsigned(type) = :"u#{SIGNED[SIZES[type]]}"

      # Arithmetic in it wraps, where C's signed or promoted arithmetic would be undefined.
      def wrapping(type) = SIZES[type] == 8 ? :ulong : :uint

      def promote(first, second)
        return first if first == second || second == :bool
        return second if first == :bool
        return [first, second].include?(:double) ? :double : :float if real?(first) || real?(second)
        return [first, second].max_by { |type| SIZES[type] } if signed?(first) == signed?(second)

        SIGNED.fetch([first, second].map { |type| SIZES[type] * (signed?(type) ? 1 : 2) }.max, :double)
      end

      def promote_all(types) = types.inject { |first, second| promote(first, second) }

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

        least, most = values.minmax
        %i[int long ulong].find { |type| RANGES[type].cover?(least) && RANGES[type].cover?(most) } || :long
      end

      # +value+ as a kernel takes it for +type+.
      def fit(value, type)
        return value ? 1 : 0 if value in true | false
        raise TypeError, "#{value.inspect} is not true or false" if type == :bool
        unless value.is_a?(Numeric) && value.real?
          raise TypeError, "expected a real number, not #{Check.describe(value)}"
        end
        unless real?(type) || value.is_a?(Integer)
          raise TypeError, "#{value} does not fit a #{type} array; round it, or cast the array"
        end
        return value if holds?(type, value)

        raise RangeError, "#{value} is out of range for #{type}; cast the array to a wider type"
      end

      def holds?(type, value)
        return RANGES[type].cover?(value) unless real?(type)

        !value.finite? || (type == :double ? value.to_f.finite? : value.abs < FLOAT_OVERFLOW)
      end

      def lowest(type) = real?(type) ? -Float::INFINITY : RANGES.fetch(type, 0..1).min

      def highest(type) = real?(type) ? Float::INFINITY : RANGES.fetch(type, 0..1).max
    end
    private_constant :Types
  end
end
