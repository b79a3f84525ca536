# frozen_string_literal: true

module OpenCL
  module RSpec
    # The matcher behind +match_values+. NaN matches NaN, and nothing else.
    class MatchValues
      SHOWN = 5
      INTEGER_OF = { half: :short, float: :int, double: :long }.freeze
      private_constant :SHOWN, :INTEGER_OF

      def initialize(expected)
        @expected = expected
        @tolerance = 0
      end

      # Allows an absolute difference; or, followed by {#ulps}, one in units in the last place.
      # @return [self]
      def within(tolerance)
        raise ArgumentError, "a tolerance is a number, zero or more" unless tolerance.is_a?(Numeric) && tolerance >= 0

        @tolerance = tolerance
        self
      end

      # @return [self]
      def ulps
        @in_ulps = true
        self
      end

      # @return [self]
      def within_ulps(count) = within(count).ulps

      def matches?(actual)
        @element = element_of(actual)
        @differences = []
        @count = 0
        compare(actual.to_a, @expected.to_a, [])
        @differences.empty?
      end

      def description
        "match #{@expected.to_a.size} values#{" within #{@tolerance}#{" ULPs" if @in_ulps}" unless @tolerance.zero?}"
      end

      def failure_message
        ["expected to #{description}, but #{@differences.size} of #{[@count, @differences.size].max} differ:",
         *@differences.first(SHOWN).map { |line| "  #{line}" }, *("  ..." if @differences.size > SHOWN)].join("\n")
      end

      def failure_message_when_negated = "expected not to #{description}"

      private

      # The floating-point type that the actual values are stored in.
      def element_of(actual)
        scalar = actual.type.to_s.sub(/\Ac(?=float|double)|\d+\z/, "").to_sym if actual.respond_to?(:type)
        ElementType.for(INTEGER_OF.key?(scalar) ? scalar : :double)
      end

      def compare(actual, expected, path)
        if actual.is_a?(Array) && expected.is_a?(Array) && actual.size == expected.size
          actual.each_index { |index| compare(actual[index], expected[index], [*path, index]) }
        elsif actual.is_a?(Hash) && expected.is_a?(Hash) && actual.keys.sort == expected.keys.sort
          actual.each { |key, value| compare(value, expected[key], [*path, key]) }
        else
          @count += 1
          @differences << difference(actual, expected, path) unless close?(actual, expected)
        end
      end

      def close?(actual, expected)
        return actual == expected unless actual.is_a?(Numeric) && expected.is_a?(Numeric)
        return actual.rect.zip(expected.rect).all? { |parts| close?(*parts) } unless actual.real? && expected.real?
        return actual.to_f.nan? && expected.to_f.nan? if actual.to_f.nan? || expected.to_f.nan?

        return actual == expected unless actual.finite? && expected.finite?

        actual.is_a?(Float) ? close_floats?(actual, expected) : (actual - expected).abs <= @tolerance
      end

      # 0.1 matches the float nearest to it, which is all that a float buffer can hold.
      def close_floats?(actual, expected)
        steps = (rank(actual) - rank(expected)).abs
        steps.zero? || (@in_ulps ? steps : (actual - expected).abs) <= @tolerance
      rescue RangeError
        false
      end

      # A float's place among all those of its type.
      def rank(value)
        bits, = ElementType.for(INTEGER_OF[@element.type]).unpack(@element.pack_one(value))
        bits.negative? ? -(bits + (1 << ((8 * @element.bytesize) - 1))) : bits
      end

      def difference(actual, expected, path)
        show = ->(value) { value.is_a?(Array) ? "#{value.size} values" : value.inspect }
        "#{path.empty? ? "size" : path.map { |step| "[#{step.inspect}]" }.join}: expected #{show[expected]}, " \
        "got #{show[actual]}"
      end
    end
  end
end
