# frozen_string_literal: true

module OpenCL
  # Reading and writing through masks and arrays of indices.
  class NDArray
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

    def integers?(list) = !list.empty? && !Types.inexact?(list.type)

    def take_within(indices, axis, bounds)
      stray = bounds.find { |index| !index.between?(-shape[axis], shape[axis] - 1) }
      raise IndexError, "index #{stray} is out of range for axis #{axis} of size #{shape[axis]}" if stray

      Arrays.take(self, indices, axis, true)
    end

    def masked_places(mask, axis)
      return mask.nonzero if mask.shape == [shape[axis]]

      raise IndexError, "a mask of shape #{mask.shape} does not fit axis #{axis} of size #{shape[axis]}"
    end
  end
end
