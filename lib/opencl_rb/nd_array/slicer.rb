# frozen_string_literal: true

module OpenCL
  class NDArray
    # Narrows a View by Integers, Ranges and stepped Ranges.
    class Slicer
      # The arrays of indices that were met, by their axis in the result.
      attr_reader :lists

      def initialize(view, indices)
        @view = view
        @shape = []
        @strides = []
        @offset = view.offset
        @lists = {}
        @axis = 0
        spell_out(indices).each { |index| index == :new ? keep(1, 0) : narrow(index) }
      end

      def result = @view.with(@shape, @strides, @offset)

      private

      def spell_out(indices)
        raise ArgumentError, "an index takes one false at most" if indices.count { |index| index.equal?(false) } > 1

        missing = @view.shape.size - indices.count { |index| !index.equal?(false) && !index.equal?(:new) }
        if missing.negative?
          raise IndexError, "#{@view.shape.size - missing} indices are too many for shape #{@view.shape}"
        end

        indices.dup.tap { |all| all[indices.index { |index| index.equal?(false) } || all.size, 1] = [true] * missing }
      end

      def narrow(index)
        side = @view.shape[@axis]
        stride = @view.strides[@axis]
        case index
        when Integer then @offset += position(index, side, side - 1) * stride
        when Range, Enumerator::ArithmeticSequence then take_run(*run(index, side), stride)
        when true then keep(side, stride)
        when Array, NDArray then keep(side, stride).then { @lists[@shape.size - 1] = index }
        else raise TypeError, "an index is an Integer, Range, Array, NDArray, true, false or :new; " \
                              "not #{Check.describe(index)}"
        end
        @axis += 1
      end

      def take_run(first, count, step, stride)
        @offset += first * stride
        keep(count, count > 1 ? step * stride : stride)
      end

      def keep(side, stride)
        @shape << side
        @strides << stride
      end

      def run(range, side)
        step = range.is_a?(Range) ? 1 : Check.instance(range.step, Integer, "a step")
        first, past = step.positive? ? forward(range, side) : backward(range, side)
        [first, [-((first - past) / step), 0].max, step]
      end

      def forward(range, side)
        is_open = range.end.nil? || (range.end == -1 && side.zero?)
        included = range.exclude_end? ? 0 : 1
        past = position(range.end, side, side - included) + included unless is_open
        [position(range.begin || 0, side, side), past || side]
      end

      def backward(range, side)
        return [0, 0] if side.zero? && [nil, -1].include?(range.begin)

        included = range.exclude_end? ? 0 : 1
        [position(range.begin || -1, side, side - 1), range.end ? position(range.end, side, side - 1) - included : -1]
      end

      def position(index, side, last)
        position = Check.instance(index, Integer, "an index").negative? ? index + side : index
        return position if position.between?(0, last)

        raise IndexError, "index #{index} is out of range for axis #{@axis} of size #{side}"
      end
    end
    private_constant :Slicer
  end
end
