# frozen_string_literal: true

module OpenCL
  class NDArray
    # Where an array's elements are in a buffer.
    class View
      attr_reader :buffer, :type, :shape, :offset

      # Without +strides+, it is row-major.
      def initialize(buffer, type, shape, strides = nil, offset = 0)
        @buffer = buffer
        @type = type
        @shape = shape.freeze
        @strides = strides
        @offset = strides && shape.include?(0) ? 0 : offset
        @contiguous = strides.nil? || shape.include?(0) || row_major?
      end

      def strides = @strides ||= Shapes.strides(shape)

      def size = @size ||= Shapes.count(shape)

      def contiguous? = @contiguous

      # Whether it suits vector loads and 32-bit indices.
      def plain? = @contiguous && (@offset % 4).zero? && @buffer.size < Runtime::NARROW

      def whole? = @contiguous && offset.zero? && size == buffer.size

      def with(shape, strides, offset = self.offset) = View.new(buffer, type, shape, strides, offset)

      def permute(order) = with(shape.values_at(*order), strides.values_at(*order))

      def strides_within(wider)
        Array.new(wider.size - shape.size, 0) + shape.zip(strides).map { |side, stride| side == 1 ? 0 : stride }
      end

      # Whether two of its elements are one in memory.
      def repeats? = shape.zip(strides).any? { |side, stride| side > 1 && stride.zero? } && size.positive?

      # Its Leaf: the same until the next write, so that an expression loads each input once.
      def node
        current = @leaf
        current && !current.moved? ? current : @leaf = Leaf.new(self, buffer.snapshot(**extent))
      end

      def unguarded_leaf = @unguarded_leaf ||= Leaf.new(self, nil)

      # The first and the count of the buffer's elements that it spans.
      def extent
        return { offset:, size: } if @contiguous

        reaches = shape.zip(strides).map { |side, stride| (side - 1) * stride }
        { offset: offset + reaches.select(&:negative?).sum, size: reaches.sum(&:abs) + 1 }
      end

      private

      def row_major?
        step = 1
        (shape.size - 1).downto(0).all? { |axis| (shape[axis] == 1 || @strides[axis] == step) && (step *= shape[axis]) }
      end
    end
    private_constant :View
  end
end
