# frozen_string_literal: true

module OpenCL
  class NDArray
    # @param counts [Array<Integer>] how often it repeats along each of the last axes; more make new first axes
    # @return [NDArray]
    def tile(*counts) = Arrays.tile(self, counts)

    # Repeats each place along +axis+, or each element of all in row-major order.
    # @param counts [Integer, Array<Integer>, NDArray] how often: one number, or one for each place
    # @return [NDArray]
    def repeat(counts, axis: nil) = Arrays.repeat(axis.nil? ? flatten : self, counts, axis.nil? ? 0 : axis)

    # Moves the elements on along +axis+, or through all in row-major order. Those that leave come back at the start.
    # @param shift [Integer, Array<Integer>] one, or one for each axis
    # @return [NDArray]
    def roll(shift, axis: nil)
      return flatten.roll(shift, axis: 0).reshape(shape) if axis.nil?

      axes = Check.list(axis, "axis:").map { |one| Shapes.axis(one, ndim) }
      shifts = shift.is_a?(Array) ? shift : [shift] * axes.size
      raise ArgumentError, "#{shifts.size} shifts do not fit #{axes.size} axes" if shifts.size != axes.size

      axes.zip(shifts).inject(axes.empty? ? dup : self) do |array, (one, steps)|
        cut = -Check.instance(steps, Integer, "a shift") % [shape[one], 1].max
        NDArray.concatenate(array.split([cut], axis: one).reverse, axis: one)
      end
    end

    # @param widths [Integer, Array] one number; a pair, for before and after; or such a pair for each axis
    # @param mode [Symbol] +:constant+, +:edge+, +:reflect+, +:symmetric+ or +:wrap+, as in NumPy
    # @param value [Numeric, Boolean] the constant; by default zero
    # @return [NDArray]
    def pad(widths, mode: :constant, value: nil) = Arrays.pad(self, widths, mode, value)

    # @return [NDArray] with zeros above the diagonal that lies +offset+ above the main one
    def tril(offset = 0) = (heights <= Check.instance(offset, Integer, "offset")).where(self, false)

    # @return [NDArray] with zeros below that diagonal
    def triu(offset = 0) = (heights >= Check.instance(offset, Integer, "offset")).where(self, false)

    private

    # How far above the main diagonal each place of a matrix lies.
    def heights
      raise ArgumentError, "expected a matrix or a stack of them, not shape #{shape}" if ndim < 2

      down, across = shape.last(2).map { |side| NDArray.arange(side, context:) }
      across - down.expand_dims(1)
    end
  end
end
