# frozen_string_literal: true

module OpenCL
  class NDArray
    # Folds an expression along axes. No item adds more than STEPS values in a row before the
    # results meet in a tree, which keeps float sums as accurate as pairwise summation.
    class Reducer
      STEPS = 16
      # In `columns`, an item makes this many runs of STEPS.
      RUNS = 8
      # Rows up to this length get one item each, not a team.
      SHORT_ROW = STEPS * RUNS

      # +combine+ is a Function of two values. With +positions+ it says whether the first is the
      # better, and the result is the best one's position.
      Fold = Struct.new(:combine, :identity, :positions) do
        def value_type = combine.parameters[:a]

        def result_type = positions ? :long : value_type

        def accumulator_size = positions ? 16 : Types::SIZES[value_type]
      end

      def initialize(runtime, fold)
        @runtime = runtime
        @fold = fold
      end

      # @param axes [Array<Integer>, nil] nil for all
      # @return [Buffer] a result for each place along the axes that are kept
      def run(expression, shape, axes)
        @outputs = 1
        length = Shapes.count(shape)
        length, order = split(shape, axes.sort) if axes
        @result = @runtime.buffer(@fold.result_type, @outputs)
        Fusion.of(expression, shape, order) { |fusion| fold_all(fusion, length) } unless @outputs.zero?
        @result
      end

      private

      # @return [Array(Integer, Array<Integer>)] the count of each fold, and the order of axes, if not their own
      def split(shape, axes)
        kept = shape.each_index.to_a - axes
        @outputs = Shapes.count(shape.values_at(*kept))
        # Neighbouring items should read neighbouring elements.
        @by_columns = @outputs >= @runtime.team && kept.include?(shape.rindex { |side| side > 1 })
        order = @by_columns ? axes + kept : kept + axes
        [Shapes.count(shape.values_at(*axes)), (order unless order == order.sort)]
      end

      def fold_all(fusion, length)
        partials, length = pass(fusion, fusion.arguments, length)
        while partials
          earlier = partials
          partials, length = pass(nil, [earlier], length)
          earlier.release
        end
      end

      # @return [Array(Buffer, Integer)] the partial results, if any, and how many each output has left to fold
      def pass(fusion, arguments, length)
        by_item = @by_columns || (length <= SHORT_ROW && @outputs > 1)
        span = by_item ? STEPS * RUNS : STEPS * 4 * @runtime.team
        chunks = [(length + span - 1) / span, 1].max
        partials = @runtime.buffer(:uchar, chunks * @outputs * @fold.accumulator_size) if chunks > 1
        common = [@result, partials || NULL, @fold.identity, length, chunks]
        if by_item
          steps = @by_columns ? [1, @outputs] : [length, 1]
          @runtime.launch(kernel(fusion, :columns), [*common, @outputs, *steps, *arguments], chunks * @outputs)
        else
          @runtime.launch(kernel(fusion, :rows), common + arguments, chunks * @outputs * @runtime.team, @runtime.team)
        end
        [partials, chunks]
      end

      def kernel(fusion, name)
        @runtime.kernel("reduce #{@fold.combine.code} #{@fold.positions} #{fusion&.key}", name) do
          macros = { ELEMENT: Types.storage(@fold.value_type), RESULT: Types.storage(@fold.result_type),
                     POSITIONS: @fold.positions ? 1 : 0, TEAM: @runtime.team, STEPS:, RUNS: }
          code = fusion&.source
          [@runtime.source("reduce", macros, FusionSource.with_combine(code, @fold.combine)),
           code&.foreign? || !@fold.combine.preamble.nil?]
        end
      end
    end
    private_constant :Reducer
  end
end
