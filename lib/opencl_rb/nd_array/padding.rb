# frozen_string_literal: true

module OpenCL
  class NDArray
    # Puts more places around an array.
    module Padding
      # From places that may lie outside a side, to those inside that they repeat.
      SOURCES = {
        constant: nil,
        edge: ->(places, side) { places.clamp(0, side - 1) },
        wrap: ->(places, side) { places % side },
        reflect: ->(places, side) { side - 1 - ((places % [2 * (side - 1), 1].max) - side + 1).abs },
        symmetric: ->(places, side) { (places % (2 * side)).minimum((-1 - places) % (2 * side)) }
      }.freeze

      class << self
        def pad(array, widths, mode, value)
          pairs = pairs_of(widths, array.ndim)
          shape = Shapes.check(array.shape.zip(pairs).map { |side, pair| side + pair.sum })
          source = Check.choice(mode, SOURCES, "mode:") or return with_value(array, pairs, shape, value)
          pairs.each_with_index.inject(array) do |padded, ((before, _), axis)|
            side = array.shape[axis]
            raise ArgumentError, "axis #{axis} has no elements to repeat" if side.zero? && shape[axis].positive?

            places = NDArray.arange(-before, shape[axis] - before, type: :long, context: array.context)
            Arrays.take(padded, side.zero? ? places : source.call(places, side), axis, true)
          end
        end

        private

        def pairs_of(widths, ndim)
          pairs = (widths in Integer | [Integer, Integer]) ? [widths] * ndim : Check.instance(widths, Array, "widths")
          unless pairs.size == ndim && pairs.all? { |pair| pair in Integer | [Integer, Integer] }
            raise ArgumentError, "widths are a number, a pair, or #{ndim} pairs; not #{Check.excerpt(widths)}"
          end

          pairs.map { |pair| [*pair].values_at(0, -1).each { |width| Check.size(width, "a width") } }
        end

        def with_value(array, pairs, shape, value)
          value ||= 0 unless array.type == :bool
          padded = NDArray.full(shape, value || false, type: array.type, context: array.context)
          padded[*array.shape.zip(pairs).map { |side, (before, _)| before...(before + side) }] = array
          padded
        end
      end
    end
    private_constant :Padding
  end
end
