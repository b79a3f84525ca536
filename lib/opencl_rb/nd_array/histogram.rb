# frozen_string_literal: true

module OpenCL
  class NDArray
    # Counts reals in equal bins.
    module Histogram
      module_function

      # NumPy computes the edges in floats where they come from the extremes of floats.
      def count(values, bins, range, are_floats)
        Check.positive(bins, "bins:", 1 << 28)
        runtime = Arrays.keeper(values)
        exclusive = range.is_a?(Range) && range.exclude_end?
        bounds = bounds(values, range, exclusive).each { |bound| Types.fit(bound, values.type) }.map(&:to_f)
        span = Types.require_span(bounds.last - bounds.first, runtime.real)
        is_narrow = range.nil? && are_floats && span <= Types.largest(:float)
        edges = Arrays.bin_edges(runtime, values.type, bounds, bins, is_narrow)
        values = (values < edges[-1..].reshape([])).where(values, Float::NAN) if exclusive
        [Arrays.histogram(values, edges), edges]
      end

      def bounds(values, range, exclusive)
        bounds = range.is_a?(Range) ? [range.begin, range.end] : range
        bounds ||= values.empty? ? [0, 1] : values.minmax
        unless rising?(bounds, exclusive ? :< : :<=)
          raise ArgumentError, "a histogram needs a finite range: from low to high, not #{(range || bounds).inspect}"
        end

        bounds.first == bounds.last ? [bounds.first - 0.5, bounds.last + 0.5] : bounds
      end

      def rising?(bounds, order)
        (bounds in [Numeric, Numeric]) && bounds.all? { |bound| bound.real? && bound.finite? } && bounds.inject(order)
      end
    end
    private_constant :Histogram
  end
end
