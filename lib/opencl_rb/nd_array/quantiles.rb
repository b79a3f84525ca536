# frozen_string_literal: true

module OpenCL
  class NDArray
    # Reals that have been sorted along some axes together.
    class Quantiles
      def initialize(array, axes)
        @count = Shapes.count(array.shape.values_at(*axes))
        raise ArgumentError, "a quantile of no elements: the shape is #{array.shape}" if @count.zero?

        kept = array.shape.map.with_index { |side, axis| axes.include?(axis) ? 1 : side }
        @sorted = array.moveaxis(axes, [*-axes.size..-1]).reshape(*kept, @count).sort(axis: -1)
      end

      # @return [Array<NDArray>] with the sorted axes at size 1
      def at(fractions)
        Check.list(fractions, "fractions").map do |fraction|
          unless Check.instance(fraction, Numeric, "a fraction").real? && (0..1).cover?(fraction)
            raise ArgumentError, "a quantile lies from 0 to 1, not at #{fraction}"
          end

          element(-1).isnan.where(Float::NAN, between(*(fraction * (@count - 1)).divmod(1)))
        end
      end

      private

      def element(place) = Arrays.slice(@sorted, [false, place]).first

      # Weighing each, and not their gap, cannot overflow.
      def between(place, rest)
        low = element(place)
        rest.zero? ? low : ((low * (1 - rest).to_f) + (element(place + 1) * rest.to_f)).clamp(low, element(place + 1))
      end
    end
    private_constant :Quantiles
  end
end
