# frozen_string_literal: true

module OpenCL
  class NDArray
    # Each scan runs along +axis:+, or over all elements in row-major order, and keeps the shape.
    # With +exclusive:+, each result leaves its own element out.

    # Integers and booleans are summed in 64 bits.
    # @return [NDArray]
    def cumsum(axis: nil, exclusive: false) = cast(Types.accumulator(type)).running(:+, 0, axis, exclusive)

    # @return [NDArray]
    def cumprod(axis: nil, exclusive: false) = cast(Types.accumulator(type)).running(:*, 1, axis, exclusive)

    # @return [NDArray]
    def cummin(axis: nil, exclusive: false) = running(:minimum, Types.highest(type), axis, exclusive)

    # @return [NDArray]
    def cummax(axis: nil, exclusive: false) = running(:maximum, Types.lowest(type), axis, exclusive)

    protected

    def running(combine, identity, axis, exclusive)
      combine = Operations.function(combine, type) if combine.is_a?(Symbol)
      along(axis) do |length, order|
        Scanner.new(@runtime, combine, identity).run(momentary_expression, shape, length, order:, exclusive:)
      end
    end

    private

    # Yields a row's length, and the order of axes that makes +axis+ the last, if that is another.
    # Puts the axes of the block's View back.
    def along(axis)
      return from_view(yield(size, nil)) if axis.nil?

      axis = Shapes.axis(axis, ndim)
      return from_view(yield(shape[axis], nil)) if axis == ndim - 1

      order = [*(0...axis), *(axis + 1...ndim), axis]
      from_view(yield(shape[axis], order).permute(order.each_index.map { |old| order.index(old) })).dup
    end
  end
end
