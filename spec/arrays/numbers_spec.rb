# frozen_string_literal: true

RSpec.describe "the numbers of arrays" do
  def narrowed(values) = values.pack("f*").unpack("f*")

  let(:count) { simulator? ? 500 : 20_000 }
  let(:x) { (OpenCL::NDArray.random(count, seed: 1) + 0.01).eval }
  let(:y) { (OpenCL::NDArray.random(count, seed: 2) * 99).eval }

  it "divides and takes roots with correct rounding" do
    expect((x / x.dup).floor.sum).to eq(count)
    expect([y / x, x.reciprocal, y.sqrt].map(&:to_a))
      .to eq([y.to_a.zip(x.to_a).map { |a, b| a / b }, x.to_a.map { 1 / _1 }, y.to_a.map { Math.sqrt(_1) }].map { narrowed(_1) })
  end

  it "contracts no product into a sum" do
    expect(((y * x) + (-y * x)).abs.max).to eq(0)
  end

  { exp: [-104, 89], log: [0, 3], erf: [-4.5, 4.5], tanh: [-10, 10] }.each do |name, (low, high)|
    it "takes the #{name} to within the bits that OpenCL allows, and keeps its special values" do
      specials = [0.0, Float::INFINITY, Float::NAN, -Float::INFINITY]
      inputs = array(narrowed([*x.to_a.map { |it| low + ((high - low) * it) }, *specials]), type: :float)
      expected = narrowed(inputs.to_a.map { |it| name == :log && it.negative? ? Float::NAN : Math.send(name, it) })
      errors = inputs.send(name).to_a.zip(expected).map do |got, want|
        got == want || (got.nan? && want.nan?) || want.abs < 2**-126 ? 0 : (got - want).abs / (2.0**(Math.frexp(want).last - 24))
      end
      expect(errors).to all(be <= (name == :erf ? 16 : 5))
    end
  end

  it "keeps a long running sum accurate" do
    ones = OpenCL::NDArray.ones(simulator? ? 9000 : 2**25)
    expect(ones.cumsum[-1]).to eq(ones.size)
  end

  it "has one switch for fast maths, which takes kernels of its own" do
    sources = [true, false].map do |is_on|
      OpenCL::NDArray.fast_math = is_on
      expect(OpenCL::NDArray.fast_math?).to be(is_on)
      expect((y / x).exp2.log2.minimum(50).sum).to be_within(0.1).percent_of((y / x).minimum(50).sum)
      (y / x).to_source
    end
    expect(sources.map { |source| source.include?("FP_CONTRACT OFF") }).to eq([false, true])
    expect { OpenCL::NDArray.fast_math = 1 }.to raise_error(ArgumentError, /true, false/)
  ensure
    OpenCL::NDArray.fast_math = false
  end
end
