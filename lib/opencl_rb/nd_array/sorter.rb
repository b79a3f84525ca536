# frozen_string_literal: true

module OpenCL
  class NDArray
    # A stable radix sort of each row, a byte at a time: count the digits in each tile, scan the
    # counts, scatter.
    class Sorter
      DIGITS = 256
      # Up to this length, counting the smaller keys beats counting digits.
      SHORT_ROW = 192
      WARP_ITEMS = 16

      # It uses +view+ up, which must be a copy: a write between a count and its scatter would send keys
      # out of bounds.
      def initialize(runtime, view, length)
        @runtime = runtime
        @view = view
        @length = length
        @count = view.size
        @index = runtime.index_type(@count, @count / [length, 1].max * DIGITS)
      end

      # @return [View]
      def keys = View.new(run(false).first, @view.type, @view.shape)

      # @return [View] each sorted key's position in its row
      def positions = View.new(run(true).last, @index, @view.shape)

      private

      def run(with_positions)
        @with_positions = with_positions
        return allocate if @count.zero?
        return by_counting if @length <= SHORT_ROW

        # Two pairs of buffers take turns.
        bytes = Types::SIZES[@view.type]
        pairs = [allocate, [@view.buffer, bytes > 1 ? allocate_positions : NULL]]
        sorted = (0...bytes).inject([@view.buffer, NULL]) do |from, byte|
          pairs[byte % 2].tap { |to| pass(from, to, 8 * byte) }
        end
        (pairs.flatten - sorted).grep(Buffer).each(&:release)
        sorted
      end

      def allocate = [@runtime.buffer(@view.type, @count), allocate_positions]

      def allocate_positions = @with_positions ? @runtime.buffer(@index, @count) : NULL

      def by_counting
        allocate.tap do |to|
          @runtime.launch(kernel("sort", :by_counting), [*to, @view.buffer, @length, @count], @count)
          @view.buffer.release
        end
      end

      def pass(from, to, shift)
        file, team, tile = plan
        tiles = (@length + tile - 1) / tile
        all_tiles = @count / @length * tiles
        counts = @runtime.view(@index, [all_tiles * DIGITS])
        place = [@length, tile, tiles, shift]
        @runtime.launch(kernel(file, :count), [counts.buffer, from.first, *place], all_tiles * team, team)
        adder = Scanner.new(@runtime, Operations.function(:+, @index), 0)
        starts = adder.run(counts.unguarded_leaf, counts.shape, counts.size, exclusive: true)
        @runtime.launch(kernel(file, :scatter), [*to, *from, starts.buffer, *place], all_tiles * team, team)
        [counts, starts].each { |view| view.buffer.release }
      end

      # The kernels' file, the items that share a tile, and a tile's keys.
      def plan
        return ["sort_nvidia", DIGITS, DIGITS * WARP_ITEMS] if @runtime.quirk?(:accepts_inline_ptx)

        ["sort", 1, [@count / (@runtime.device.max_compute_units * (@runtime.device.cpu? ? 4 : 64)), 1024].max]
      end

      def kernel(file, name)
        type = @view.type
        macros = { KEY: Types.unsigned(type), INDEX: @index, POSITIONS: @with_positions ? 1 : 0,
                   SIGNED: Types.signed?(type) ? 1 : 0,
                   INFINITE: { float: "0x7F800000U", double: "0x7FF0000000000000UL" }.fetch(type, 0),
                   ITEMS: WARP_ITEMS }
        @runtime.kernel(macros.values.push(file).join(" "), name) do
          @runtime.source(file, macros, File.read("#{Runtime::KERNELS}/sort_order.cl"))
        end
      end
    end
    private_constant :Sorter
  end
end
