# frozen_string_literal: true

module OpenCL
  class NDArray
    # Each scan runs along an axis, given by itself or as +axis:+, or over all elements in row-major order, and keeps
    # the shape. With +exclusive:+, each result leaves its own element out.

    # Integers and booleans are summed in 64 bits.
    # @return [NDArray]
    def cumsum(along = nil, axis: nil, exclusive: false) = scan(:sum, along, axis, exclusive)

    # @return [NDArray]
    def cumprod(along = nil, axis: nil, exclusive: false) = scan(:prod, along, axis, exclusive)

    # @return [NDArray]
    def cummin(along = nil, axis: nil, exclusive: false) = scan(:min, along, axis, exclusive)

    # @return [NDArray]
    def cummax(along = nil, axis: nil, exclusive: false) = scan(:max, along, axis, exclusive)

    # Each element less the one before it, +times+ over. Of booleans, whether they differ.
    # @param prepend [Numeric, NDArray, Array] and +append:+: what goes before and after the elements first
    # @return [NDArray]
    def diff(times = 1, axis: -1, prepend: nil, append: nil)
      axis = Shapes.axis(axis, ndim)
      parts = [edge(prepend, axis), self, edge(append, axis)].compact
      whole = parts.size == 1 ? self : NDArray.concatenate(parts, axis:)
      [Check.size(times, "times"), whole.shape[axis]].min.times.inject(whole) do |array, _|
        later, earlier = [1.., ...-1].map { |places| array[*[true] * axis, places] }
        array.type == :bool ? later.ne(earlier) : later - earlier
      end
    end

    private

    def scan(name, along, axis, exclusive) = Arrays.scan(self, name, Shapes.given_axis(along, axis), exclusive)

    def edge(value, axis)
      return value && alike(value) unless value in Numeric | true | false

      NDArray.full([*shape.first(axis), 1, *shape.drop(axis + 1)], value, type:, context:)
    end
  end
end
