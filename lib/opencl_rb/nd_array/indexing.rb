# frozen_string_literal: true

module OpenCL
  class NDArray
    # Each index is an Integer; a Range, perhaps with a step; +true+ for a whole axis; +false+ for
    # all remaining axes; +:new+ for a new one; or an Array or NDArray of indices or booleans.
    # @return [NDArray, Numeric, Boolean] an element; a view; or a copy, for arrays of indices and masks
    def [](*indices)
      mask = whole_mask(indices)
      return compress(mask) if mask

      slicer = Slicer.new(view, indices)
      part = slicer.lists.reverse_each.inject(from_view(slicer.result)) do |array, (axis, list)|
        array.take(list, axis:)
      end
      part.ndim.zero? ? part.item : part
    end

    # Assigns a number or an array, which is broadcast, to a slice or to where a mask is true.
    def []=(*indices, value)
      raise FrozenError.new("can't modify frozen #{self.class}", receiver: self) if frozen?

      mask = whole_mask(indices)
      mask ? assign_where(mask, value) : slice_to_assign(indices).assign(value)
    end

    # Assigns to every element.
    # @return [self]
    def store(value) = tap { self[false] = value }
    alias fill store

    protected

    def assign(value)
      raise ArgumentError, "cannot assign to a broadcast view" if view.repeats?

      value = operand_for(type, value)
      if !value.is_a?(NDArray) && contiguous?
        return view.buffer.fill(Types.fit(value, type), offset: view.offset, size:)
      end

      source = value.is_a?(NDArray) ? assignable(value).expression : Constant.new(Types.fit(value, type), type)
      @runtime.mapper.assign(source, view)
    end

    private

    def assignable(array)
      if Shapes.broadcast(array.shape, shape) != shape
        raise ArgumentError, "cannot assign shape #{array.shape} to shape #{shape}"
      end
      raise TypeError, "cannot assign #{array.type} values to a #{type} array; cast them first" unless fits?(array.type)

      array.cast(type)
    end

    def fits?(other) = Types.real?(type) || other == :bool || (Types.integer?(type) && Types.integer?(other))

    def mask?(index)
      index.is_a?(NDArray) ? index.type == :bool : index.is_a?(Array) && (Shapes.first_element(index) in true | false)
    end

    def slice_to_assign(indices)
      slicer = Slicer.new(view, indices)
      return from_view(slicer.result) if slicer.lists.empty?

      raise ArgumentError, "cannot assign through an array of indices; use a mask, a slice or `where`"
    end

    def whole_mask(indices)
      index = indices.first
      return unless indices.size == 1 && mask?(index)

      companion(index).tap do |mask|
        if mask.shape != shape.first(mask.ndim)
          raise IndexError, "a mask of shape #{mask.shape} does not fit shape #{shape}"
        end
      end
    end

    def assign_where(mask, value)
      value = operand_for(type, value)
      wide_mask = mask.ndim == ndim ? mask : mask[false, *[:new] * (ndim - mask.ndim)]
      Types.fit(value, type) unless value.is_a?(NDArray)
      assign(wide_mask.where(value.is_a?(NDArray) ? spread_over(mask, value) : value, self))
    end

    # One value for each true element, each put where that element is.
    def spread_over(mask, values)
      count = mask.sum
      rest = shape.drop(mask.ndim)
      rows = NDArray.empty(count, *rest, type:, context:).store(values)
      count.zero? ? self : rows.take((mask.cumsum - 1).maximum(0), axis: 0).reshape(shape)
    end
  end
end
