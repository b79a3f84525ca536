# frozen_string_literal: true

RSpec.describe "control in a block" do
  let(:integers) { { a: [7, -3, 0, 12, 1, 5], b: [2, 4, 0, -2, 9, 5] } }

  it "has branches" do
    expect_as_in_ruby(<<~RUBY, **integers)
      if a > b then 1 elsif a == b then 2 else 3 end
      unless a > 0 then a else b end
      [a ? 1 : 2, !a, !(a > b), (a > 0 && b > 0), (a > 0 || b > 0), (a > 0 and not b > 3), (a > 0) ^ (b > 0), (a > 0) == (b > 0), (a || b), (a && b)]
      b != 0 && a / b > 1
      case a when 0 then 10 when 1, 5 then 20 when 6..8 then 30 when 12.. then 40 when ...-1 then 50 else 60 end
      case when a > 5 then 1 when b > 5 then 2 else 3 end
      case a when *[1, 7] then 1 when -3.5..0.5 then 2 else 3 end
      case (a > b ? :up : :up) when :down then 1 when :up then 2 end
      v = nil; v ||= a; v &&= v + 1; v
      if a > b then low, high = b, a else low, high = a, b end; [low, high]
    RUBY
  end

  it "has loops" do
    expect_as_in_ruby(<<~RUBY, **integers)
      k = 0; k += 2 while k < a; k
      k = a; k -= 3 until k < b; k
      k = 0; begin k += 1 end while k < a; k
      k = 0; loop do k += 1; break k * 10 if k > a end
      s = 0; a.times { |k| next if k.odd?; break if k > 8; s += k }; s
      s = 0; b.upto(a) { s = s * 2 + _1 }; a.downto(b) { s -= _1 }; s
      s = 0; a.step(20, 3) { |k| s += k }; a.step(-9, -4) { |k| s += k }; (b..a).step(2) { |k| s += k }; s
      s = 0; a.step(b * 3, b == 0 ? 1 : b) { |k| s = s * 3 + k }; s
      s = 0; (a...b).each { |k| k *= 2; s += k }; (a..b).reverse_each { |k| s = s * 2 - k }; s
      s = 0; (a..).each { |k| break if k > 9; s += k }; s
      k = s = 0; for k in 1..a do s += k end; [k, s]
      s = 0; 3.times { |i| 4.times { |j| next if j == i; break if j > a; s += i * j } }; s
      s = 0; k = 0; while true do k += 1; j = 0; while j < k do j += 1; next if j == b; s += j end; break if k > a end; s
      s = 0.0; 0.0.step(a, 0.5) { s += _1 }; (1.0...b).step(0.25) { s += _1 }; 1.step(2, 0.1) { s += _1 }; s
      a.times { |k| break 100 + k if k == b }
    RUBY
  end

  it "has ranges and what they enumerate" do
    expect_as_in_ruby(<<~RUBY, **integers)
      [(1..a).sum, (a...b).sum { _1 * _1 }, (1..a).sum(100), a.times.sum { |k| k + b }, (0..a).step(3).sum, (1..a).sum { 1.0 / _1 }]
      [(a..20).min, (a...20).max, (a..20).map { (_1 - b).abs }.min, (a..20).min_by { (_1 - 9).abs }, (a..20).max_by { _1 % 7 }, (a..20).max { |x, y| y <=> x }]
      [(a..b).size, (a...b).count, (0..a).count(&:even?), (0..a).select(&:odd?).sum, (0..a).reject { _1 > b }.count]
      [(a..b).cover?(4), (a...b).include?(4), (0..a).any? { _1 == b }, (0..a).all? { _1 < 6 }, (0..a).none?(&:negative?)]
      [(1..a).inject(1) { |product, k| product * k }, (a..20).reduce(:+), (1..a).inject(2, :*), (a..20).each_with_index.sum { |k, at| k * at }]
      r = a..(b + 15); [r.first, r.last, *r.minmax]
    RUBY
  end

  it "has small Arrays" do
    expect_as_in_ruby(<<~RUBY, **integers)
      v = [a, b, 3]; [v[0], v[-1], v[b % 3], v[-1 - a % 3], v.size, v.first, v.last, v.sum, v.min, v.max, *v.minmax]
      v = [a, b, 3]; [*v.reverse, *v.sort, *v.map { _1 * 2 }, *v.rotate, *v[1..], *v[0, 2], *v.take(1), *v.drop(2), *(v + [1]), *v.last(2)]
      v = [a, b]; [v == [5, 5], v != [0, 0], v.include?(0), v.count(5), v.zip([2, 3]).sum { |x, y| x * y }, v.each_with_index.map { |x, at| x * at }.sum]
      v = Array.new(5, 0); 9.times { |k| v[(k * a) % 5] += k }; v
      v = [0] * 3; v[b % 3] = 0.5; v[0] += a; v.map(&:to_f)
      m = Array.new(2) { |r| Array.new(3) { |c| r * a + c } }; m[b % 2][a % 3] = 99; m[0] = [m[0][2], m[0][1], m[0][0]]; [*m[0], *m.transpose[1]]
      v = [a, b]; w = v.dup; w[0] = 9; v[1], w[1] = w[0], v[0]; [*v, *w]
      v = [a, b, 1]; v.map! { _1 + 1 }; v.fill(4) if a > b; v
      v = [a, b]; 3.times { v = [v[1], v[0] + v[1]] }; v
      x, (y, z), *rest = a, [b, 3], 4, 5; x, y = y, x; [x, y, z, rest.size]
      [[1, 0.5], [2, 1.5], [3, 2.5]][a % 3].then { |count, weight| [count / 2, weight] }
      [[1, 2], [3, 4]][a % 2][b % 2] + (0...40).map { _1 * _1 }[a]
      (0...3).each_with_object([0, 0]) { |k, sums| sums[k % 2] += a + k }
      [0.1 * a, 0.2, 0.3, #{doubles? ? "1e16, -1e16" : "1, -1"}].sum
    RUBY
  end

  it "evaluates from left to right" do
    expect_as_in_ruby(<<~RUBY, **integers)
      v = a; v + (v = b) + v
      v = a; [v, v += 1, v, v *= 2]
      v = [a, b]; v[0] + (v[0] = 10) + v[0]
      v = [0, 0, 0]; k = 0; v[k] = (k += 1); v[k += 1] += k; v
      v = a; v * (0..2).sum { v += 1 }
      v = a; w = v; v += 1; [v, w]
    RUBY
  end

  it "takes shadowed names, and those that C keeps for itself" do
    expect_as_in_ruby(<<~RUBY, **integers)
      int = a; float = b; local = int + float; kernel = 1; float4 = 2; get_global_id = 3; static = 4; local + kernel + float4 + get_global_id + static
      sqrt = a.abs; min = 2; größe = 3; _x = 4; orb_fault = 5; Math.sqrt(sqrt * sqrt) + min + größe + _x + orb_fault
      k = a; 2.times { |k| 2.times { |j; a| a = k + j } }; [k, a]
    RUBY
  end

  it "takes `it`, on any Ruby" do
    both_ways do |way|
      out = ints(0)
      OpenCL.kernel("it[0] = (1..3).sum { |k| k * k }").call(out, global: 1, **way)
      expect(out.to_a).to eq([14])
    end
  end
end
