# frozen_string_literal: true

module OpenCL
  class NDArray
    # Runs an expression, element by element, into memory.
    class Mapper
      TRANSPOSING_GROUP = 256
      SHORTEST_TRANSPOSED = 16

      def initialize(runtime)
        @runtime = runtime
      end

      def evaluate(expression, type, shape)
        view = @runtime.view(type, shape)
        run(expression, view, nil)
        view
      end

      def assign(expression, view)
        # An empty write moves the inputs that overlap the target out of its way.
        view.buffer.fill(0, size: 0)
        run(expression, view, view)
      end

      def copy(view)
        result = @runtime.view(view.type, view.shape)
        layout = [view.shape, [view.strides]]
        sides, (strides,) = view.shape.size == 2 ? layout : Shapes.collapse(*layout)
        if view.contiguous?
          view.buffer.copy_to(result.buffer, offset: view.offset, size: view.size)
        elsif transposed?(sides, strides)
          transpose(view, result, [1, *sides].last(3), [0, *strides].last(3))
        else
          run(view.unguarded_leaf, result, nil)
        end
        result
      end

      def source(expression, shape)
        Fusion.of(expression, shape) { |fusion| @runtime.source("map", {}, fusion.source) }
      end

      private

      def run(expression, view, target)
        count = view.size
        return if count.zero?

        Fusion.of(expression, view.shape, nil, target) do |fusion|
          kernel = @runtime.kernel(fusion.key, :map) do
            fusion.source.then { |code| [@runtime.source("map", {}, code), code.foreign?] }
          end
          @runtime.launch(kernel, [view.buffer, view.offset, count].concat(fusion.arguments),
                          fusion.sides ? count : (count + 3) / 4)
        end
      end

      def transposed?(sides, strides)
        sides.size.between?(2, 3) && strides[-2] == 1 && sides.last(2).min >= SHORTEST_TRANSPOSED &&
          @runtime.wide_group >= TRANSPOSING_GROUP
      end

      def transpose(view, result, (batches, rows, columns), (batch_stride, _, column_stride))
        tile = Types::SIZES[view.type] <= 4 ? 64 : 32
        kernel = @runtime.fixed_kernel("transpose", :transpose,
                                       T: Types.storage(view.type), TILE: tile, TILE_ROWS: TRANSPOSING_GROUP / tile)
        down, across = [rows, columns].map { |side| (side + tile - 1) / tile }
        layout = [view.offset, rows, columns, batch_stride, column_stride, down, across]
        @runtime.launch(kernel, [result.buffer, view.buffer, *layout],
                        batches * down * across * TRANSPOSING_GROUP, TRANSPOSING_GROUP)
      end
    end
    private_constant :Mapper
  end
end
