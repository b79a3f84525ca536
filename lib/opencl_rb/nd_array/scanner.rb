# frozen_string_literal: true

module OpenCL
  class NDArray
    # Running folds along rows: the totals of tiles, a scan of those, then the tiles themselves.
    class Scanner
      # Rows up to this length get one item each, not a team.
      SHORT_ROW = 64

      def initialize(runtime, combine, identity)
        @runtime = runtime
        @combine = combine
        @identity = identity
      end

      # @param length [Integer] of each row, when the axes are walked in +order+
      # @return [View] in that order
      def run(expression, shape, length, order: nil, exclusive: false)
        result = @runtime.view(expression.type, order ? shape.values_at(*order) : shape)
        return result if result.size.zero?

        Fusion.of(expression, shape, order) { |fusion| scan(fusion, result, length, exclusive ? 1 : 0) }
        result
      end

      private

      def scan(fusion, result, length, exclusive)
        rows = result.size / length
        common = [@identity, length, exclusive, *fusion.arguments]
        if length <= SHORT_ROW && rows > 1
          return @runtime.launch(kernel(fusion, :short_rows), [result.buffer, rows, *common], rows)
        end

        team = @runtime.team
        tiles = (length + (team * rounds * 4) - 1) / (team * rounds * 4)
        pass = lambda { |*buffers|
          @runtime.launch(kernel(fusion, :tiles), [*buffers, tiles, *common], rows * tiles * team, team)
        }
        return pass.call(result.buffer, NULL, NULL) if tiles == 1

        totals = @runtime.view(result.type, [rows, tiles])
        pass.call(NULL, totals.buffer, NULL)
        carries = run(totals.unguarded_leaf, totals.shape, tiles, exclusive: true)
        pass.call(result.buffer, NULL, carries.buffer)
        [totals, carries].each { |view| view.buffer.release }
      end

      # How many vectors of four each item holds.
      def rounds = Types::SIZES[@combine.type] <= 4 && @runtime.device.gpu? ? 8 : 4

      def kernel(fusion, name)
        @runtime.kernel("scan #{@combine.code} #{fusion.key}", name) do
          code = fusion.source
          [@runtime.source("scan", { TEAM: @runtime.team, ROUNDS: rounds }, FusionSource.with_combine(code, @combine)),
           code.foreign? || !@combine.preamble.nil?]
        end
      end
    end
    private_constant :Scanner
  end
end
