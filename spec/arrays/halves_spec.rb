# frozen_string_literal: true

RSpec.describe "arrays of halves" do
  # Rounded by the host, which shares no code with the kernels.
  def rounded(values) = OpenCL.buffer(:half, values.map { |it| it.abs >= 65_520 ? it * Float::INFINITY : it }).to_a

  def halves(values) = array(values, type: :half)

  it "widens every half exactly, and narrows it back" do
    bits = (0...65_536).step(simulator? ? 61 : 1).reject { |it| it & 0x7C00 == 0x7C00 && (it & 0x3FF).positive? }.pack("S*")
    all = OpenCL::NDArray.from_binary(bits, type: :half)
    floats = all.cast(:float).eval
    expect([floats.to_binary, floats.cast(:half).to_binary]).to eq([all.to_a.pack("f*"), bits])
  end

  it "rounds to the nearest, and ties to even, from floats and from doubles" do
    steps = OpenCL::NDArray.from_binary((0...0x7BFF).step(97).flat_map { |it| [it, it + 1] }.pack("S*"), type: :half).to_a
    ties = [*steps.each_slice(2).map { |pair| pair.sum / 2 }, 65_520.0, 1e30, 1e-30]
    { float: 2.0**-22, real => doubles? ? 2.0**-45 : 2.0**-22 }.each do |type, hair|
      given = array(ties.product([1, -1, 1 + hair, 1 - hair]).map { |tie, factor| tie * factor }, type:)
      expect(given.cast(:half).to_a).to eq(rounded(given.to_a))
    end
    expect(array([Float::NAN], type: :float).cast(:half).isnan.to_a).to eq([true])
  end

  it "rounds each step, whether or not that is stored" do
    for_all(3) do |random|
      a, b = Array.new(2) { rounded(Array.new(37) { (rand * 40) + 0.5 }) }
      left = awkward(random, a, [37], :half)
      expected = rounded(rounded(a.zip(b).map { |x, y| x * y }).zip(b).map { |product, y| product / y })
      expect([(left * halves(b) / halves(b)).to_a, ((left * halves(b)).eval / halves(b)).to_a]).to all(eq(expected))
    end
  end

  it "keeps its type beside numbers and bytes, and gives way to anything wider" do
    one = halves([1])
    results = [one * 2.5, one + array([1], type: :uchar), one + array([1]), one * 1i, one.sqrt, one.gt(0).where(one, 0), one.map { _1 * 2 }]
    expect(results.map(&:type)).to eq(%i[half half float cfloat half half half])
  end

  it "compares with the nearest half to a number, and computes with the number itself" do
    tenth = halves([0.1])
    expect([tenth.eq(0.1).to_a, (tenth < 1e6).to_a, (halves([60_000]) / 120_000).to_a]).to eq([[true], [true], [0.5]])
    expect { tenth[0] = 70_000 }.to raise_error(RangeError, /half/)
  end

  it "sums in floats" do
    ones = OpenCL::NDArray.ones(2, 40_000, type: :half)
    expect([ones.sum, ones.mean, ones.sum(1).to_a, ones.cumsum(1)[0, 4095], (ones * 300).std(1).type])
      .to eq([80_000, 1, [40_000] * 2, 4096, :half])
  end

  it "sorts, searches, steps, and takes snippets" do
    values = halves([3, -1.5, 2048, 0.25])
    expect([values.sort.to_a, values.topk(1).first.type, values.argmin, values.max]).to eq([[-1.5, 0.25, 3, 2048], :half, 1, 2048])
    expect(halves([1, 1, 0, Float::INFINITY]).nextafter(halves([2, 0, -1, 0])).to_a).to eq([1 + (2**-10), 1 - (2**-11), -2**-24, 65_504])
    expect(OpenCL::NDArray.elementwise("a + b", %i[a b]).call(values, 1).to_a).to eq([4, -0.5, 2048, 1.25])
    expect(OpenCL::NDArray.reduction("a + b", identity: 0).call(values)).to eq(2050)
    expect(OpenCL::NDArray.random(5000, type: :half, seed: 1).minmax).to all(be_between(0, 1 - (2**-11)))
  end

  shapes = { "small" => [[33, 17], [17, 37]], "stacked" => [[2, 1, 70, 40], [3, 40, 72]] }
  shapes.merge!("large" => [[1544, 136], [136, 1288]], "odd" => [[1301, 67], [67, 1159]], "deep" => [[40, 9001], [9001, 24]]) if gpu?
  shapes.each do |name, sides|
    it "multiplies #{name} matrices in floats, however they lie", unless: simulator? && name != "small" do
      left, right = sides.map.with_index { |shape, seed| OpenCL::NDArray.randint(-3..3, shape, seed:).cast(:half).eval }
      flipped = ->(it) { it.matrix_transpose.dup.eval.matrix_transpose }
      shifted = ->(it) { it.pad([*[0] * (it.ndim - 1), [4, 4]])[false, 4...-4] }
      expected = left.cast(:float).matmul(right.cast(:float)).cast(:half).eval
      results = [left.matmul(right), flipped[left].matmul(flipped[right]), shifted[left].matmul(flipped[right]) * 1]
      expect(results).to all(eq(expected).and(have_attributes(type: :half)))
    end
  end
end
