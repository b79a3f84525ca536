# frozen_string_literal: true

RSpec.describe "reductions and scans" do
  shapes = [[1], [1025], [2051], [3, 131], [131, 18], [2, 5, 19], [300, 2], [2, 1100]]

  define_method(:each_case) do |cases, type, &block|
    for_all(cases) do |random|
      shape = random.choose(*shapes)
      values = values_of(random, type, shape.inject(:*))
      block.call(awkward(random, values, shape, type), values, shape, random.choose(nil, *shape.each_index))
    end
  end

  variance = ->(line) { line.sum { |value| (value - (line.sum / line.size))**2 } / (line.size - 1) }
  {
    sum: [:short, :sum.to_proc], prod: [:uchar, ->(line) { line.inject { |a, b| a * b % (2**64) } }], min: [:ulong, :min.to_proc],
    max: [:float, :max.to_proc],
    argmin: [:char, ->(line) { line.index(line.min) }], argmax: [real, ->(line) { line.index(line.max) }], any?: [:bool, :any?.to_proc],
    all?: [:bool, :all?.to_proc], mean: [:int, ->(line) { line.sum.fdiv(line.size) }, 1e-5], var: [:double, variance, 1e-9]
  }.each do |name, (type, rule, tolerance)|
    it "takes the #{name} as plain Ruby does", requires: (tolerance ? :double : []) do
      each_case(8, type) do |subject, values, shape, axis|
        expected = lines(shape, axis ? [axis] : [*shape.each_index]).map { |line| rule.call(values.values_at(*line)) }
        expect(flat(subject.send(name, axis:))).to match_values(expected).within(tolerance || 0)
      end
    end
  end

  describe "a variance too long for the caches", unless: simulator? do
    # Each block of 16 has the same deviations, and the blocks' means drift.
    def drifting(size) = OpenCL::NDArray.arange(size).then { |at| ((at % 16) + (at / (size / 4))).cast(:float) + 30_000.25 }.eval

    { [6_400_000] => nil, [1_600_000, 3] => 0, [20, 3, 320, 320] => [0, 2, 3] }.each do |shape, axis|
      it "is as accurate as in two passes, for #{shape}" do
        values = drifting(shape.inject(:*)).reshape(shape)
        mean = values.mean(axis:, keepdims: true).eval
        expected = (values - mean).square.mean(axis:, keepdims: true).to_a
        [values, values * 1].each { |it| expect(it.var(axis:, keepdims: true, ddof: 0)).to match_values(expected).within(1e-4) }
      end
    end

    it "reads its input once" do
      variance = drifting(6_400_000).var(keepdims: true, ddof: 0)
      expect(variance.explain.scan(/reads (\d+)/).sum { |(bytes)| Integer(bytes) }).to be_between(25_600_000, 26_000_000)
      expect(variance).to match_values([21.25 + 1.25]).within(1e-4)
    end

    it "is never negative, and is NaN beside an infinity" do
      values = OpenCL::NDArray.full([6_400_000], 0.1).eval
      expect(values.stddev).to be_between(0, 1e-7)
      values[5] = Float::INFINITY
      expect(values.var).to be_nan
    end
  end

  it "reduces several axes, keeps dimensions, and takes dot products" do
    cube = OpenCL::NDArray.arange(8).reshape(2, 2, 2)
    expect([cube.sum(axis: [0, -1]).to_a, cube.sum(keepdims: true).to_a, cube.dot([1, 2], axis: 2).to_a])
      .to eq([[10, 18], [[[28]]], [[2, 8], [14, 20]]])
    expect([array([2**30, 1]).dot([8, 1]), array([1.0, 3.0]).stddev(ddof: 0)]).to eq([(2**33) + 1, 1.0])
  end

  it "lets NaN win" do
    a = array([1, Float::NAN, 3, Float::NAN], type: :float)
    expect([a.max, a.min, a.argmax, a.argmin]).to match([be_nan, be_nan, 1, 1])
  end

  it "sums floats as accurately as pairwise summation" do
    count = 2**(simulator? ? 15 : 24)
    tenths = OpenCL::NDArray.full([count], 0.1)
    expect(tenths.sum).to be_within(5e-5).percent_of(tenths[0] * count)
    expect(tenths.reshape(-1, 256).sum(axis: 0)[3]).to be_within(5e-5).percent_of(tenths[0] * count / 256)
  end

  { cumsum: [:int, :+.to_proc], cumprod: [:ulong, ->(a, b) { a * b % (2**64) }], cummin: [:float, ->(*two) { two.min }],
    cummax: [:uchar, ->(*two) { two.max }] }.each do |name, (type, rule)|
    it "takes the #{name} as plain Ruby does" do
      each_case(8, type) do |subject, values, shape, axis|
        expected = along(values, shape, axis) do |line|
          line.drop(1).inject(line.first(1)) { |all, value| all << rule.call(all.last, value) }
        end
        expect(subject.send(name, axis:).to_a).to eq(nest(expected, shape))
      end
    end
  end

  it "scans and sums across many tiles" do
    count = simulator? ? 70_001 : 20_000_003
    numbers = OpenCL::NDArray.arange(count, type: :long)
    expect([numbers.cumsum(exclusive: true) == (numbers * (numbers - 1)) / 2, numbers.sum, numbers.argmax])
      .to eq([true, count * (count - 1) / 2, count - 1])
  end

  it "takes a user's reduction, and a scan that is not commutative" do
    latest = OpenCL::NDArray.scan("b ? b : a", identity: 0)
    values = Array.new(9001) { |index| (index % 1301).zero? ? index + 1 : 0 }
    expect(latest.call(array(values)).to_a).to eq(Array.new(9001) { |index| (index / 1301 * 1301) + 1 })
    expect(OpenCL::NDArray.reduction("a ^ b", identity: 0).call(array(values) * 3)).to eq(values.map { |value| value * 3 }.inject(:^))
  end
end
