# frozen_string_literal: true

module OpenCL
  # @!method [](*indices)
  #   Each index is an Integer; a Range, perhaps with a step; +true+ for a whole axis; +false+ for
  #   all remaining axes; +:new+ for a new one; or an Array or NDArray of indices or booleans.
  #   @return [NDArray, Numeric, Boolean] an element; a view; or a copy, for arrays of indices and masks
  # @!method []=(*indices, value)
  #   Assigns a number or an array, which is broadcast, to the places that {#[]} would read. Where an index repeats,
  #   its last value stays. A bad index raises, and changes nothing.
  class NDArray
    # Assigns to every element.
    # @return [self]
    def store(value) = tap { Arrays.assign(self, value, nil) }
    alias fill store

    # Adds to the places that {#take} would read, as often as each index comes. A bad index raises, and changes nothing.
    # @param axis [Integer]
    # @return [self]
    def scatter_add(indices, values, axis: 0)
      tap { Arrays.scatter(self, companion(indices), values, Shapes.axis(axis, ndim), true) }
    end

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
      view, lists = narrow(indices)
      list, axis = lists.first
      lists.size == 1 && Shapes.mask?(list) ? assign_masked(view, list, axis, value) : scatter(view, lists, value)
    end

    # The last list picks a copy, in which the others write. That goes back only if all went well.
    def scatter(view, lists, value)
      *others, (list, axis) = lists
      if Shapes.mask?(list) && list.ndim != 1
        raise ArgumentError, "cannot assign through a mask of #{list.ndim} dimensions beside another array of indices"
      end

      places = Shapes.mask?(list) ? list.nonzero : companion(list)
      value = view.take(places, axis:).dup.tap { |part| scatter(part, others, value) } if others.any?
      Arrays.scatter(view, places, value, axis, false)
    end

    def assign_masked(view, mask, axis, value)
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
