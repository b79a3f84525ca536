# frozen_string_literal: true

module OpenCL
  module RSpec
    # The matcher behind +match_values+. NaN matches NaN, and nothing else.
    class MatchValues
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
        type = actual.type if actual.respond_to?(:type)
        @count, @differing, @shown = Native.compare_values([actual.to_a, @expected.to_a], type, @tolerance, @in_ulps)
        @differing.zero?
      end

      def description
        "match #{@expected.to_a.size} values#{" within #{@tolerance}#{" ULPs" if @in_ulps}" unless @tolerance.zero?}"
      end

      def failure_message
        more = "..." if @differing > @shown.size
        ["expected to #{description}, but #{@differing} of #{@count} differ:", *@shown, *more].join("\n  ")
      end

      def failure_message_when_negated = "expected not to #{description}"
    end
  end
end
