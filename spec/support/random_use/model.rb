# frozen_string_literal: true

# A buffer, image or pinned memory of ints, beside the part of an Array that says what it should hold.
Modelled = Struct.new(:real, :store, :offset, :size) do # rubocop:disable Lint/StructNewOverride -- its size is its elements'
  def self.of(real, values) = new(real, values.dup, 0, values.size)

  def values = store[offset, size]

  def values=(values)
    store[offset, size] = values
  end

  def shares?(other) = store.equal?(other.store)
end

# A box within a grid of ints that is +width+ wide.
Box = Struct.new(:width, :origin, :sides) do
  def self.within(width, height, random)
    sides = [width, height].map { |side| random.rand(1..side) }
    new(width, nil, sides).moved(width, height, random)
  end

  # One of the same sides, anywhere in another grid; nil if it does not fit.
  def moved(width, height, random)
    room = [width - sides[0], height - sides[1]]
    Box.new(width, room.map { |slack| random.rand(0..slack) }, sides) if room.none?(&:negative?)
  end

  def indices = (0...sides[1]).flat_map { |row| Array.new(sides[0]) { |column| ((origin[1] + row) * width) + origin[0] + column } }

  def keywords = { origin:, size: sides }
end

WrongValue = Class.new(Exception) # rubocop:disable Lint/InheritException -- nothing may rescue it by chance
