# frozen_string_literal: true

RSpec.describe "elementwise operations" do
  # One kernel for a whole table keeps the compiling short: row n of the result is operation n.
  def stacked(results)
    results.each_slice(10).flat_map do |batch|
      rows = array([*0...batch.size]).reshape(-1, *[1] * batch.first.ndim)
      batch.each_with_index.inject(batch.first) { |all, (result, row)| rows.eq(row).where(result, all) }.to_a
    end
  end

  comparisons = { "<": :<, "<=": :<=, ">": :>, ">=": :>=, eq: :==, ne: :!= }
  Arrays::INTEGERS.each do |type, bits|
    it "computes #{type} as Ruby does, wrapping around" do
      shift = ->(count) { count.between?(0, bits - 1) ? count : bits }
      table = {
        **%i[+ - * & | ^].to_h { |name| [name, name.to_proc] },
        "/": ->(a, b) { b.zero? ? 0 : a / b }, "%": ->(a, b) { b.zero? ? 0 : a % b },
        "**": ->(a, b) { b.negative? ? (a.abs == 1 && (a**(b % 2))) || 0 : a.pow(b, 2**bits) },
        "<<": ->(a, b) { a << shift[b] }, ">>": ->(a, b) { a >> shift[b] },
        minimum: ->(*two) { two.min }, maximum: ->(*two) { two.max }, add_sat: ->(a, b) { (a + b).clamp(*range_of(type).minmax) },
        **comparisons.transform_values { |name| ->(a, b) { a.send(name, b) ? 1 : 0 } }
      }
      unary = {
        "-@": :-@.to_proc, "~": :~.to_proc, abs: :abs.to_proc, square: ->(a) { a * a }, sign: ->(a) { a <=> 0 }, floor: :itself.to_proc,
        popcount: ->(a) { (a % (2**bits)).digits(2).sum }, clz: ->(a) { bits - (a % (2**bits)).bit_length }
      }
      # Oclgrind's own add_sat is wrong for the least long.
      table.delete(:add_sat) if simulator? && type == :long
      for_all(3) do |random|
        left, right = Array.new(2) { values_of(random, type, 37) }
        a, b = [left, right].map { |values| array(values, type:) }
        rows = table.values.map { |rule| left.zip(right).map { |pair| rule.call(*pair) } } + unary.values.map { |rule| left.map(&rule) }
        expect(stacked(table.keys.map { |name| a.send(name, b).cast(type) } + unary.keys.map { |name| a.send(name) }))
          .to match_values(rows.map { |row| row.map { |value| wrap(value, type) } })
      end
    end
  end

  it "computes the other integer functions" do
    a, b = [[200, 3], [100, 4]].map { |values| array(values, type: :uchar) }
    expect(stacked(%i[sub_sat hadd rhadd mul_hi rotate].map { |name| a.send(name, b) }))
      .to eq([[100, 0], [150, 3], [150, 4], [78, 0], [140, 48]])
  end

  { float: 2e-5, double: 1e-11 }.each do |type, tolerance|
    it "computes #{type} maths as Ruby does", requires: [type] & [:double] do
      unary = {
        **%i[acos asin asinh atan atanh cbrt cos cosh erf erfc].to_h { |name| [name, Math.method(name)] },
        **%i[exp log log2 log10 sin sinh sqrt tan tanh].to_h { |name| [name, Math.method(name)] },
        **%i[sin cos tan].to_h { |name| [:"#{name}pi", ->(x) { Math.send(name, Math::PI * x) }] },
        **%i[asin acos atan].to_h { |name| [:"#{name}pi", ->(x) { Math.send(name, x) / Math::PI }] },
        exp2: ->(x) { 2**x }, exp10: ->(x) { 10**x }, expm1: ->(x) { Math.exp(x) - 1 }, log1p: ->(x) { Math.log(1 + x) },
        rsqrt: ->(x) { x**-0.5 }, tgamma: Math.method(:gamma), lgamma: ->(x) { Math.lgamma(x).first },
        degrees: ->(x) { x * 180 / Math::PI }, radians: ->(x) { x * Math::PI / 180 },
        logb: ->(x) { Math.frexp(x).last - 1 }, reciprocal: ->(x) { 1 / x }
      }
      rounding = { **%i[floor ceil round abs -@].to_h { |name| [name, name.to_proc] }, trunc: :truncate.to_proc }
      rounding.merge!(rint: ->(x) { x.round(half: :even) }, sign: ->(x) { x <=> 0 }, square: ->(x) { x * x })
      binary = {
        **%i[+ - * / % fdiv].to_h { |name| [name, name.to_proc] },
        fmod: :remainder.to_proc, atan2: Math.method(:atan2), hypot: Math.method(:hypot), nextafter: ->(x, _) { x },
        atan2pi: ->(*two) { Math.atan2(*two) / Math::PI }, copysign: ->(x, y) { x.abs * (y <=> 0) }, fdim: ->(x, y) { [x - y, 0].max },
        fmax: ->(*two) { two.max }, fmin: ->(*two) { two.min }, maxmag: ->(*two) { two.max_by { |x| [x.abs, x] } },
        minmag: ->(*two) { two.min_by { |x| [x.abs, x] } }, remainder: ->(x, y) { x - (y * (x / y).round(half: :even)) }
      }
      for_all(2) do |random|
        small = Array.new(21) { random.range(8, 28) / 64.0 }
        left, right = Array.new(2) { Array.new(21) { random.choose(-1, 1) * random.range(1, 12) / 4.0 } }
        x, a, b = [small, left, right].map { |values| array(values, type:) }
        results = [*unary.keys.map { |name| x.send(name) }, *rounding.keys.map { |name| a.send(name) },
                   *binary.keys.map { |name| a.send(name, b) },
                   (x + 1).acosh, *%i[** pow powr].map { |name| (x + 1).send(name, b) }, a.fma(b, x), a.mix(b, x)]
        triples = left.zip(right, small)
        expect(stacked(results)).to match_values(
          [*unary.values.map { |rule| small.map(&rule) }, *rounding.values.map { |rule| left.map(&rule) },
           *binary.values.map { |rule| left.zip(right).map { |pair| rule.call(*pair) } }, small.map { |v| Math.acosh(v + 1) },
           *[triples.map { |_, power, v| (v + 1)**power }] * 3, triples.map { |u, v, w| (u * v) + w },
           triples.map { |u, v, w| u + ((v - u) * w) }]
        ).within(tolerance)
      end
    end
  end

  it "broadcasts views of any layout, with numbers on either side" do
    for_all(25) do |random|
      shape = Array.new(random.range(1, 3)) { random.choose(1, 2, 3, 5, 17) }
      narrow = shape.last(random.range(1, shape.size)).map { |side| random.boolean ? side : 1 }
      left, right = [shape, narrow].map { |sides| values_of(random, :float, sides.inject(:*)) }
      nested = nest(right, narrow)
      expected = coordinates(shape).zip(left).map do |place, value|
        (2 * value) - nested.dig(*place.last(narrow.size).zip(narrow).map { |at, side| at % side })
      end
      expect(((2 * awkward(random, left, shape, :float)) - awkward(random, right, narrow, :float)).to_a).to eq(nest(expected, shape))
    end
  end

  it "casts by truncating and saturating" do
    reals = array([-1.9, 0.5, 300, Float::NAN, 0], type: :float)
    expect([reals.cast(:char).to_a, reals.cast(:bool).to_a, array([256, -1]).cast(:uchar).to_a])
      .to eq([[-1, 0, 127, 0, 0], [true, true, true, true, false], [0, 255]])
  end

  it "tests, selects and clamps" do
    a = array([-1, 2, Float::INFINITY, Float::NAN], type: :float)
    tests = [a.isnan, a.isinf, a.isfinite, a.signbit & ~a.isnan, (a > 1) ^ a.isinf, (1 < a) | a.isnan] # rubocop:disable Style/YodaCondition
    expect(stacked(tests.map { |test| test.cast(:int) }))
      .to eq([[0, 0, 0, 1], [0, 0, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 1, 1, 1]])
    expect(stacked([(a > 1).where(a, 0), a.clamp(0, 3), a.clamp(..1)]))
      .to match_values([[0, 2, Float::INFINITY, 0], [0, 2, 3, Float::NAN], [-1, 1, 1, Float::NAN]])
  end

  it "compares exactly where no type holds both sides" do
    large = array([(2**63) + 1, 2**63], type: :ulong)
    expect([(array([200], type: :uchar) > -1).item, (large > array([-1])).all?, large.eq(array([(2**63) - 1])).any?])
      .to eq([true, true, false])
  end

  it "compares with, and clamps to, numbers that the type cannot hold" do
    tests = %i[< <= > >= eq ne]
    answers = ->(subject, number) { stacked(tests.map { |name| subject.send(name, number).cast(:int) }).transpose }
    below, above, unordered = [1, 1, 0, 0, 0, 1], [0, 0, 1, 1, 0, 1], [0, 0, 0, 0, 0, 1] # rubocop:disable Style/ParallelAssignment
    expect(answers[array([(2**64) - 1]), 2**64] + answers[array([-128], type: :char), -(10**40)]).to eq([below, above])
    expect(answers[array([3e38, Float::INFINITY, Float::NAN], type: :float), 1e300]).to eq([below, above, unordered])
    expect([array([1, 200], type: :uchar).clamp(10, 1000), array([1], type: :uint).maximum(-5), (2**70) > array([1])].map(&:to_a))
      .to eq([[10, 200], [1], [true]])
  end

  it "lets a snippet use any names, and any macros" do
    preamble = "#define count 2\n#define INDEX\nint fetch(int rows) { return rows * count; }"
    mixed = OpenCL::NDArray.elementwise("fetch(uniform) + quad", %i[uniform quad], preamble:)
    expect(mixed.call(array([1, 2, 3]), 1).cumsum.to_a).to eq([3, 8, 15])
  end

  it "takes any nonzero result of a boolean snippet as true" do
    itself = OpenCL::NDArray.elementwise("a", %i[a], type: :bool)
    expect([array([0.5, 0], type: :float), array([256, 0])].map { |values| itself.call(values).cast(:int).to_a }).to all(eq([1, 0]))
  end

  it "fuses a user's snippet" do
    step = OpenCL::NDArray.elementwise("T gap = b - a; return a + twice(t * gap);", %i[a b t], preamble: "#define twice(x) (2 * (x))")
    odd = OpenCL::NDArray.elementwise("n & 3 // any bit", { n: :int }, type: :bool)
    expect([(step.call(array([0, 4], type: :float), 8, 0.25) + 1).to_a, odd.call(array([2, 4])).sum]).to eq([[5, 7], 1])
    expect { OpenCL::NDArray.elementwise("a +", %i[a]).call(array([1])).eval }.to raise_error(OpenCL::BuildError, /return a \+;/)
  end
end
