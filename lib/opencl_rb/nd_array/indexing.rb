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
    def store(value) = tap { Arrays.assign(self, value) }
    alias fill store

    # Adds to the places that {#take} would read, as often as each index comes. A bad index raises, and changes nothing.
    # @param axis [Integer]
    # @return [self]
    def scatter_add(indices, values, axis: 0)
      tap { Arrays.scatter(self, companion(indices), values, Shapes.axis(axis, ndim), true) }
    end
  end
end
