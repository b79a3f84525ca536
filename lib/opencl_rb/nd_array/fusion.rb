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
      def self.of(expression, shape, order: nil, target: nil)
        loop do
          fusion = new(expression, shape, order, target)
          result = yield fusion
          return result unless fusion.stale?
        end
      end

      def initialize(expression, shape, order, target)
        @expression = expression
        @inputs = expression.inputs.uniq
        @leaves = @inputs.grep(Leaf)
        @moved = @leaves.count(&:moved?)
        @target = target
        @places = @leaves.map(&:place)
        @largest = @places.inject([Shapes.count(shape), target ? target.buffer.size : 0].max) { |most, (buffer, _)| [most, buffer.size].max }
        lay_out(shape, order) unless order.nil? && dense?(shape)
        @arguments = bind
        @key = "#{expression.code}|#{repeats}|#{sides&.size}|#{@uniform}|#{index_type}|#{"target" if target}"
      end

      def stale? = @leaves.count(&:moved?) != @moved

      def index_type = @largest < Runtime::NARROW ? :uint : :ulong

      def uniform?(leaf) = @uniform ? @uniform[@leaves.index(leaf)] : false

      def target? = !@target.nil?

      def source = FusionSource.new(self)

      private

      def aligned? = @places.all? { |_, offset| (offset % 4).zero? } && (@target.nil? || (@target.offset % 4).zero?)

      def dense?(shape) = @leaves.all? { |leaf| leaf.view.contiguous? && leaf.view.shape == shape } && (@target.nil? || @target.contiguous?) && aligned?

      def lay_out(shape, order)
        lists = [*@leaves.map { |leaf| leaf.view.strides_within(shape) }, *([@target.strides] if @target)]
        shape, *lists = [shape, *lists].map { |list| list.values_at(*order) } if order
        sides, strides = Shapes.collapse(shape, lists)
        if sides.one? && strides.flatten.all?(0..1) && aligned?
          @uniform = strides.first(@leaves.size).map { |(stride)| stride.zero? }.then { |flags| flags if flags.any? }
        else
          @sides = sides
          @strides = strides
        end
      end

      def bind
        leaf = -1
        arguments = @inputs.each_with_object([]) do |input, list|
          next list << input.value unless input.is_a?(Leaf)

          list.concat(@places[leaf += 1])
          list.concat(@strides[leaf]) if sides
        end
        sides ? arguments.concat(sides.drop(1), @target ? @strides.last : []) : arguments
      end

      def repeats = (expression.inputs.map { |input| @inputs.index(input) }.pack("C*") if @inputs.size != expression.inputs.size)
    end
    private_constant :Fusion
  end
end
