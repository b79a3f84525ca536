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

      # Array#== guards against cycles, which costs as much as building a node.
      def same?(one, other) = one.size == 1 ? other.size == 1 && one[0] == other[0] : one == other

      def strides(shape)
        step = 1
        shape.reverse.map { |side| step.tap { step *= side } }.reverse
      end

      def broadcast(first, second)
        return first if first == second

        sides = Array.new([first.size, second.size].max) do |back|
          one, other = [first, second].map { |shape| shape[-1 - back] || 1 }
          unless one == other || one == 1 || other == 1
            raise ArgumentError, "shapes #{first} and #{second} do not broadcast together"
          end

          one == 1 ? other : one
        end
        check(sides.reverse)
      end

      def axis(axis, ndim)
        return axis % ndim if Check.instance(axis, Integer, "an axis").between?(-ndim, ndim - 1)

        raise IndexError, "axis #{axis} is out of range for #{ndim} dimension#{"s" unless ndim == 1}"
      end

      # nil stands for all.
      def axes(axes, ndim)
        list = axes.nil? ? (0...ndim).to_a : Check.list(axes, "axis:").map { |one| axis(one, ndim) }
        list.uniq.size == list.size ? list : raise(ArgumentError, "axes #{axes} repeat")
      end

      # Merges axes that every list of strides walks through as one.
      # @return [Array(Array<Integer>, Array<Array<Integer>>)] at least one side, and the strides to match
      def collapse(shape, stride_lists)
        axes = shape.zip(*stride_lists).reject { |side, *| side == 1 }
        runs = axes.chunk_while { |(_, *outer), (side, *inner)| outer == inner.map { |stride| stride * side } }
        merged = runs.map { |run| [run.map(&:first).inject(:*), *run.last.drop(1)] }
        sides, *strides = (merged.empty? ? [[1] * (stride_lists.size + 1)] : merged).transpose
        [sides, strides]
      end

      def nest(values, shape)
        return Array.new(shape.first) { nest([], shape.drop(1)) } if values.empty? && shape.size > 1

        shape.drop(1).reverse.inject(values) { |list, side| list.each_slice(side).to_a }
      end

      # The descent is bounded, since an Array may hold itself.
      def first_element(data)
        MOST_DIMENSIONS.times { data = data.first if data.is_a?(Array) }
        data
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
