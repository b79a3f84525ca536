# frozen_string_literal: true

module OpenCL
  class NDArray
    # Each reduction gives a Ruby value for the whole array. With +axis:+ (one or several) it gives
    # an NDArray, unless no axis is left; +keepdims:+ leaves the reduced axes at size 1.

    # Integers and booleans are summed in 64 bits.
    def sum(axis: nil, keepdims: false) = cast(Types.accumulator(type)).fold(:+, 0, axis, keepdims)

    # Integers are multiplied in 64 bits.
    def prod(axis: nil, keepdims: false) = cast(Types.accumulator(type)).fold(:*, 1, axis, keepdims)

    # NaN wins, here and in {#max}, {#argmin} and {#argmax}.
    def min(axis: nil, keepdims: false) = filled(:min, axis).fold(:minimum, Types.highest(type), axis, keepdims)

    # @raise [ArgumentError] for no elements, as {#min} does
    def max(axis: nil, keepdims: false) = filled(:max, axis).fold(:maximum, Types.lowest(type), axis, keepdims)

    # @return [Array] {#min} and {#max}
    def minmax(axis: nil, keepdims: false) = [min(axis:, keepdims:), max(axis:, keepdims:)]

    # The first position of the least, counted in row-major order over the reduced axes.
    def argmin(axis: nil, keepdims: false)
      filled(:argmin, axis).fold(:<, Types.highest(type), axis, keepdims, positions: true)
    end

    # The first position of the greatest.
    def argmax(axis: nil, keepdims: false)
      filled(:argmax, axis).fold(:>, Types.lowest(type), axis, keepdims, positions: true)
    end

    def any?(axis: nil, keepdims: false) = cast(:bool).fold(:|, 0, axis, keepdims)

    def all?(axis: nil, keepdims: false) = cast(:bool).fold(:&, 1, axis, keepdims)

    # Of integers, it is taken in doubles where the device has them.
    def mean(axis: nil, keepdims: false) = as_real.sum(axis:, keepdims:) / count_along(axis).to_f

    # @param ddof [Integer] what to take from the count: 1 as in Numo, 0 as in NumPy
    def var(axis: nil, keepdims: false, ddof: 1)
      freedom = [count_along(axis) - Check.size(ddof, "ddof:"), 0].max
      (as_real - mean(axis:, keepdims: true)).square.sum(axis:, keepdims:) / freedom.to_f
    end

    # The square root of {#var}.
    def stddev(axis: nil, keepdims: false, ddof: 1)
      var(axis:, keepdims:, ddof:).then { |variance| variance.is_a?(NDArray) ? variance.sqrt : Math.sqrt(variance) }
    end

    # The sum of the products, for two vectors or along +axis+; otherwise {#matmul}.
    def dot(other, axis: nil)
      other = companion(other)
      return matmul(other) unless axis || (ndim == 1 && other.ndim == 1)
      if axis.nil? && shape != other.shape
        raise ArgumentError, "cannot take the dot product of shapes #{shape} and #{other.shape}"
      end

      (cast(Types.accumulator(Types.promote(type, other.type))) * other).sum(axis:)
    end

    protected

    def fold(combine, identity, axis, keepdims, positions: false)
      combine = Operations.function(combine, type) if combine.is_a?(Symbol)
      axes = axis && Shapes.axes(axis, ndim)
      fold = Reducer::Fold.new(combine, identity, positions)
      results = Reducer.new(@runtime, fold).run(momentary_expression, shape, axes)
      return only_value(results, fold.result_type) unless keepdims || (axes && axes.size < ndim)

      sides = shape.each_index.filter_map { |index| axes.nil? || axes.include?(index) ? (1 if keepdims) : shape[index] }
      from_view(View.new(results, fold.result_type, sides))
    end

    private

    def only_value(buffer, type)
      value, = buffer.to_a
      buffer.release
      type == :bool ? value != 0 : value
    end

    def as_real = Types.real?(type) ? self : cast(@runtime.real)

    def count_along(axis) = Shapes.count(shape.values_at(*Shapes.axes(axis, ndim)))

    def filled(name, axis)
      count_along(axis).zero? ? raise(ArgumentError, "#{name} of no elements: the shape is #{shape}") : self
    end
  end
end
