# frozen_string_literal: true

# For Arrays, vectors and memory.
module Lists
  def length = size
  def empty? = size == 0
  def at(index) = self[index]
  def first(count = nil) = count ? to_a[0, count] : self[0]
  def last(count = nil) = count ? to_a[size - _smaller(count, size), count] : self[-1]
  def take(count) = [*self][0, count]
  def drop(count) = [*self][_smaller(count, size)..]
  def reverse = Array.new(_rows(self)) { |at| self[-1 - at] }
  def rotate(count = 1) = Array.new(_rows(self)) { |at| self[(at + count) % _rows(self)] }
  def values_at(*indices) = indices.map { |at| self[at] }
  def transpose = Array.new(_rows(self[0])) { |column| Array.new(_rows(self)) { |row| self[row][column] } }
  def +(other) = [*self, *other]
  def ==(other) = _rows(self) == _rows(other) && (0..._rows(self)).all? { |at| self[at] == other[at] }
  def each_index(&) = _rows(self).times(&)
  def reverse_each = (_rows(self) - 1).downto(0) { |at| yield self[at] }

  def *(other)
    _refuse("an Array's * repeats it. To scale each item, use map or a vector.") unless other.integer? && _known?(other)
    Array.new(_rows(self) * other) { |at| self[at % _rows(self)] }
  end

  def zip(*others, &)
    rows = Array.new(_rows(self)) { |at| [self[at], *others.map { |other| other[at] }] }
    block_given? ? rows.each(&) && nil : rows
  end

  def fill(value = nil)
    _rows(self).times { |at| self[at] = block_given? ? yield(at) : value }
    self
  end

  def map!
    _rows(self).times { |at| self[at] = yield self[at] }
    self
  end

  # By exchanges at places that are known, which a device keeps in registers.
  def sort
    sorted = dup
    (_rows(self) - 1).downto(1) do |last|
      last.times do |at|
        sorted[at], sorted[at + 1] = _smaller(sorted[at], sorted[at + 1]), _larger(sorted[at + 1], sorted[at])
      end
    end
    block_given? ? _refuse("sort takes no block in a kernel. Sort the keys.") : sorted
  end
end

module Arrays
  def size = _rows(self)

  def sum(start = 0, &)
    if block_given? || size > 16 || empty? || _compensated?(self[-1])
      _total(self, start, &)
    else
      _chain(self, _wide(start), &:+)
    end
  end
end

module Memory
  def size = _array?(self) ? _rows(self) : _chain(shape, 1, &:*)
  def ndim = shape.size
end

module Vectors
  def sum = _chain(self, &:+)
  def dot(other) = (self * other).sum
  alias inner_product dot

  def norm = _real(:sqrt, dot(self))
  alias magnitude norm

  def normalize = self / norm
  def -@ = map(&:-@)
  def abs = map(&:abs)
  def length = _refuse("length could mean two things. Use size for the count of lanes, or norm.")

  def cross(other)
    _refuse("cross takes two vectors of 3.") unless size == 3 && other.size == 3
    vector((y * other.z) - (z * other.y), (z * other.x) - (x * other.z), (x * other.y) - (y * other.x))
  end
end
