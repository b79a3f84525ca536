# frozen_string_literal: true

module OpenCL
  # @!method [](*indices)
  #   Each index is an Integer; a Range, perhaps with a step; +true+ for a whole axis; +false+ for
  #   all remaining axes; +:new+ for a new one; or an Array or NDArray of indices or booleans.
  #   @return [NDArray, Numeric, Boolean] an element; a view; or a copy, for arrays of indices and masks
  # @!method []=(*indices, value)
  #   Assigns a number or an array, which is broadcast, to a slice or to where a mask is true.
  class NDArray
    # Assigns to every element.
    # @return [self]
    def store(value) = tap { Arrays.assign(self, value, nil) }
    alias fill store

    private

    # Where the extension sends indices among which is an array.
    def pick(indices)
      view, lists = narrow(indices)
      part = lists.reverse_each.inject(view) do |array, (list, axis)|
        next array.take(list, axis:) unless Shapes.mask?(list)

        joined = array.reshape(*array.shape.first(axis), list.size, *array.shape.drop(axis + list.ndim))
        Arrays.take(joined, list.nonzero, axis, true)
      end
      part.ndim.zero? ? part.item : part
    end

    def assign_picked(indices, value)
      view, ((mask, axis), *others) = narrow(indices)
      unless others.empty? && Shapes.mask?(mask)
        raise ArgumentError, "cannot assign through an array of indices; use one mask, a slice or `where`"
      end

      after = view.shape.drop(axis + mask.ndim)
      value = runtime.operand(value, type) if value.is_a?(Array)
      if value.is_a?(NDArray) && value.ndim > after.size
        value = spread(companion(value), mask, view.shape.first(axis), after)
      end
      Arrays.assign(view, value, Arrays.slice(mask, [false, *[:new] * after.size]).first)
    end

    # @return [Array(NDArray, Array)] the view that leaves the lists' axes whole, and each list with its first axis
    def narrow(indices)
      indices = indices.map { |index| Shapes.mask?(index) ? companion(index) : index }
      view, axes = Arrays.slice(self, indices)
      lists = indices.select { |index| index in Array | NDArray }.zip(axes).each do |list, axis|
        next unless Shapes.mask?(list) && list.shape != view.shape[axis, list.ndim]

        raise IndexError, "a mask of shape #{list.shape} does not fit sides #{view.shape[axis, list.ndim]}"
      end
      [view, lists]
    end

    # One value for each true element, each put where that element is.
    def spread(values, mask, before, after)
      count = mask.sum
      rows = NDArray.empty(*before, count, *after, type:, context:).store(values)
      count.zero? ? false : Arrays.take(rows, mask.cumsum(exclusive: true), before.size, true)
    end
  end
end
