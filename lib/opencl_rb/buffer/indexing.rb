# frozen_string_literal: true

module OpenCL
  # Array-like access, for whatever has +size+, +to_a+ and +write+.
  module Indexing
    include Enumerable

    BATCH = 1 << 16
    private_constant :BATCH

    # Reads one element, or an Array of them for a Range or a start and a count. Negative indices
    # count from the end.
    # @raise [IndexError] outside the bounds
    def [](index, count = nil)
      offset, length = Check.index(index, count, size)
      length ? to_a(offset:, size: length) : to_a(offset:, size: 1).first
    end

    # Writes one element, or an Array of as many as a Range covers.
    def []=(index, value)
      offset, length = Check.index(index, nil, size)
      value = [value] unless length
      if length && Check.instance(value, Array, "the value").size != length
        raise ArgumentError, "got #{value.size} values for the #{length} elements of #{index}"
      end

      write(value, offset:)
    end

    def each(&)
      return enum_for(:each) { size } unless block_given?

      (0...size).step(BATCH) { |offset| to_a(offset:, size: [BATCH, size - offset].min).each(&) }
      self
    end

    def empty? = size.zero?
  end
  private_constant :Indexing
end
