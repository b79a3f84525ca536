# frozen_string_literal: true

module OpenCL
  class NDArray
    # An expression bound to a shape: the arguments for its kernel, and a key that is equal
    # wherever the source would be.
    class Fusion
      attr_reader :expression, :inputs, :key, :arguments
      # The axes left after merging; nil where every leaf is dense or a single element.
      attr_reader :sides

      # Yields a fusion, and again if another thread's write moved an input before the launch.
      # @param order [Array<Integer>] the axes in the order to walk them
      # @param target [View] where a map's results go
      def self.of(expression, shape, order = nil, target = nil)
        fusion = new(expression, shape, order, target)
        result = yield fusion
        result = yield(fusion = new(expression, shape, order, target)) while fusion.stale?
        result
      end

      def initialize(expression, shape, order, target)
        @expression = expression
        @target = target
        expression.describe(@key = +"", @inputs = [])
        arguments = @arguments = []
        unmoved = @unmoved = []
        is_plain = order.nil? && (target.nil? || target.plain?)
        @inputs.each { |input| is_plain = false unless input.bind(arguments, shape, unmoved) }
        lay_out(shape, order) unless is_plain
      end

      def stale? = @unmoved.any?(&:copied?)

      def index_type = @is_wide ? :ulong : :uint

      def uniform?(leaf) = @uniform ? @uniform.include?(leaf) : false

      def target? = !@target.nil?

      def source = FusionSource.new(self)

      private

      def lay_out(shape, order)
        buffers = [*@arguments, @target&.buffer].grep(Buffer)
        @is_wide = [Shapes.count(shape), *buffers.map(&:size)].max >= Runtime::NARROW
        @key << "|wide" if @is_wide
        leaves = @inputs.grep(Leaf)
        lists = [*leaves.map { |leaf| leaf.view.strides_within(shape) }, *([@target.strides] if @target)]
        shape, *lists = [shape, *lists].map { |list| list.values_at(*order) } if order
        sides, strides = Shapes.collapse(shape, lists)
        if sides.one? && strides.flatten.all?(0..1) && aligned?
          mark_uniform(leaves, strides)
        else
          add_strides(sides, strides)
        end
      end

      def aligned?
        offsets = @arguments.each_cons(2).filter_map { |buffer, offset| offset if buffer.is_a?(Buffer) }
        [*offsets, *@target&.offset].all? { |offset| (offset % 4).zero? }
      end

      def mark_uniform(leaves, strides)
        @uniform = leaves.select.with_index { |_, index| strides[index] == [0] }
        @key << "|#{@uniform.map { |leaf| @inputs.index(leaf) }}" if @uniform.any?
      end

      def add_strides(sides, strides)
        @sides = sides
        dense = @arguments
        @arguments = @inputs.flat_map { |input| input.is_a?(Leaf) ? dense.shift(2) + strides.shift : dense.shift(1) } +
                     sides.drop(1) + strides.flatten
        @key << "|#{sides.size}#{"target" if @target}"
      end
    end
    private_constant :Fusion
  end
end
