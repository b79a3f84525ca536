# frozen_string_literal: true

# For all that has an +each+.
module Sequences
  def sum(start = 0, &) = _total(self, start, &)
  def min(&) = _extreme(self, :<, &)
  def max(&) = _extreme(self, :>, &)
  def min_by(&) = _extreme_by(self, :<, &)
  def max_by(&) = _extreme_by(self, :>, &)
  def none?(&) = !any?(&)
  def one?(&) = count(&) == 1
  def include?(wanted) = any? { |item| item == wanted }
  def matches?(subject) = any? { |pattern| pattern === subject }

  def minmax
    _refuse("minmax takes no block in a kernel. Use min and max.") if block_given?
    _inject(map { |item| [item, item] }) { |(least, most), (item, _)| [_smaller(least, item), _larger(most, item)] }
  end

  def count(*wanted)
    found = 0
    each { |item| found += 1 if wanted.empty? ? !block_given? || yield(item) : item == wanted[0] }
    found
  end

  def any?
    each { |item| return true if block_given? ? yield(item) : item }
    false
  end

  def all?
    each { |item| return false unless block_given? ? yield(item) : item }
    true
  end

  def find = _refuse("find gives nil if nothing is found. Start a variable at -1, and set it in a loop that breaks.")
  alias detect find
  alias index find
  alias find_index find

  def inject(*arguments, &)
    return _inject(self, *arguments, &) if block_given?

    _inject(self, *arguments[0...-1]) { |result, item| _send(result, arguments[-1], item) }
  end
  alias reduce inject

  def each_with_object(object)
    kept = object.dup
    each { |item| yield item, kept }
    kept
  end
end

module Ranges
  def first = self.begin
  def last = self.end

  def cover?(value)
    (first.nil? || value >= first) && (last.nil? || (exclude_end? ? value < last : value <= last))
  end
  alias === cover?
  alias include? cover?
  alias member? cover?

  def size = _larger(_wide(last) - first + (exclude_end? ? 0 : 1), 0)
  def minmax(&) = [min(&), max(&)]
  def reverse_each(&) = (exclude_end? ? _wide(last) - 1 : last).downto(first, &)
  def min(&) = block_given? ? _extreme(self, :<, &) : _end_of(self, first)

  def max(&)
    return _extreme(self, :>, &) if block_given?

    _end_of(self, exclude_end? ? last.pred : last)
  end
end

module Globals
  # Ruby's own sum of Floats keeps what each addition rounds away. A float is narrower than Ruby's, whatever is done.
  def _compensated?(value) = _double?(value) && !_fast?

  def _total(items, start)
    total = _wide(start)
    error = 0.0
    items.each do |item|
      term = _wide(block_given? ? yield(item) : item)
      if _compensated?(term)
        rounded = total + term
        error += total.abs >= term.abs ? total - rounded + term : term - rounded + total
        total = rounded
      else
        total += term
      end
    end
    return total unless _is?(total, :Floats)

    _compensated?(total) && total.finite? ? total + error : total.to_f
  end

  def _inject(items, *start, &)
    return _chain(items, *start, &) if _is?(items, :Arrays) && items.size + start.size > 0 && items.size <= 16

    result = start.empty? ? _unset : start[0]
    is_first = true
    items.each do |item|
      if start.empty? && is_first
        result = item
        is_first = false
      else
        result = yield result, item
      end
    end
    _require_items(items, is_first) if start.empty?
    result
  end

  def _extreme(items, relation)
    _inject(items) do |best, item|
      if block_given?
        _send(yield(item, best), relation, 0) ? item : best
      else
        relation == :< ? _smaller(best, item) : _larger(best, item)
      end
    end
  end

  def _extreme_by(items, relation)
    best = best_key = _unset
    is_first = true
    items.each do |item|
      key = yield item
      if is_first
        best = item
        best_key = key
        is_first = false
      elsif _send(key, relation, best_key)
        best = item
        best_key = key
      end
    end
    _require_items(items, is_first)
    best
  end

  def _end_of(range, value)
    _require_items(range, range.exclude_end? ? range.first >= range.last : range.first > range.last)
    value
  end

  def _require_items(items, is_empty)
    raise ArgumentError, "there are no items, so the result would be nil" if _may_be_empty?(items) && is_empty
  end
end
