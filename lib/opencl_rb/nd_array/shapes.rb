# frozen_string_literal: true

module OpenCL
  class NDArray
    # Arithmetic on shapes and axes.
    module Shapes
      MOST_DIMENSIONS = 32

      module_function

      def check(shape)
        sides = Check.list(shape, "a shape").map { |side| Check.size(side, "a shape's side") }
        raise ArgumentError, "an array has at most #{MOST_DIMENSIONS} dimensions" if sides.size > MOST_DIMENSIONS

        Check.size(count(sides.reject(&:zero?)), "the size of shape #{sides}")
        sides.freeze
      end

      def count(shape) = shape.size == 1 ? shape[0] : shape.inject(1, :*)

      def strides(shape)
        step = 1
        shape.reverse.map { |side| step.tap { step *= side } }.reverse
      end

      def axis(axis, ndim)
        return axis % ndim if Check.instance(axis, Integer, "an axis") < ndim && axis >= -ndim

        raise IndexError, "axis #{axis} is out of range for #{ndim} dimension#{"s" unless ndim == 1}"
      end

      # nil stands for all.
      def axes(axes, ndim)
        return [axis(axes, ndim)] if axes.is_a?(Integer)

        list = axes.nil? ? (0...ndim).to_a : Check.list(axes, "axis:").map { |one| axis(one, ndim) }
        list.uniq.size == list.size ? list : raise(ArgumentError, "axes #{axes} repeat")
      end

      # The places at which a side is cut into parts.
      def cuts(parts, side)
        return parts.map { |place| within(Check.instance(place, Integer, "a place"), side) } if parts.is_a?(Array)

        unless (side % Check.positive(parts, "the count of parts", Check::LONGEST_LIST)).zero?
          raise ArgumentError, "#{side} places do not split into #{parts} equal parts; pass the places at which to cut"
        end

        (1...parts).map { |part| part * side / parts }
      end

      def within(place, side) = (place.negative? ? place + side : place).clamp(0, side)

      def nest(values, shape)
        return Array.new(shape.first) { nest([], shape.drop(1)) } if values.empty? && shape.size > 1

        shape.drop(1).reverse.inject(values) { |list, side| list.each_slice(side).to_a }
      end

      # Whether it is an array or an Array of booleans. The descent is bounded, since an Array may hold itself.
      def mask?(index)
        return index.is_a?(NDArray) && index.type == :bool unless index.is_a?(Array)

        MOST_DIMENSIONS.times { index = index.first if index.is_a?(Array) }
        index in true | false
      end

      # The shape that a nested Array has, unless it is ragged.
      def apparent(data)
        shape = []
        while data.is_a?(Array)
          raise ArgumentError, "an array has at most #{MOST_DIMENSIONS} dimensions" if shape.size == MOST_DIMENSIONS

          shape << data.size
          data = data.first
        end
        shape
      end

      # @yield [count] of the items that it is about to spell out
      # @return [Array(Array<Integer>, Array)] a nested Array's shape, and its elements in a row
      def unnest(data)
        shape = apparent(data)
        yield count(shape.reject(&:zero?))
        shape.drop(1).each.with_index(1) do |side, depth|
          odd = data.index { |row| !row.is_a?(Array) || row.size != side }
          raise ArgumentError, "the Array is ragged: row #{odd} at depth #{depth} does not have #{side} elements" if odd

          data = data.flatten(1)
        end
        raise ArgumentError, "the Array is ragged: it mixes numbers and Arrays" if data.any?(Array)

        [shape.freeze, data]
      end
    end
    private_constant :Shapes
  end
end
