# frozen_string_literal: true

module OpenCL
  class NDArray
    # Each scan runs along +axis:+, or over all elements in row-major order, and keeps the shape.
    # With +exclusive:+, each result leaves its own element out.

    # Integers and booleans are summed in 64 bits.
    # @return [NDArray]
    def cumsum(axis: nil, exclusive: false) = Folds.scan(self, :sum, axis, exclusive)

    # @return [NDArray]
    def cumprod(axis: nil, exclusive: false) = Folds.scan(self, :prod, axis, exclusive)

    # @return [NDArray]
    def cummin(axis: nil, exclusive: false) = Folds.scan(self, :min, axis, exclusive)

    # @return [NDArray]
    def cummax(axis: nil, exclusive: false) = Folds.scan(self, :max, axis, exclusive)
  end
end
