# frozen_string_literal: true

RSpec.describe "arrays of complex numbers" do
  def exp(z) = Complex.polar(Math.exp(z.real), z.imag)

  def log(z) = Complex(Math.log(z.abs), z.arg)

  def sqrt(z) = Complex.polar(Math.sqrt(z.abs), z.arg / 2)

  def points(count) = Array.new(count) { Complex(((rand * 64).floor - 32.5) / 16, ((rand * 64).floor - 32.5) / 16) }

  it "makes them from Ruby's, and gives those back" do
    z = array([[1, 2i], [0.5, Complex(3, -4)]])
    expect([z.type, z.to_a, z[1, 1], z.real.type, z.abs[1, 1]]).to eq([complex, [[1, 2i], [0.5, 3 - 4i]], 3 - 4i, real, 5])
    expect(z.inspect.lines.drop(1).join).to eq("[[1+0i, 0+2i], \n [0.5+0i, 3-4i]]")
    expect(OpenCL::NDArray.complex(array([1, 2], type: :float), 3)).to have_attributes(type: :cfloat, to_a: [1 + 3i, 2 + 3i])
    expect(z.cast(:cfloat).buffer).to have_attributes(type: :float2, to_a: [[1, 0], [0, 2], [0.5, 0], [3, -4]])
    expect(z).to match_values([[1, 2i], [0.5001, 3 - 4i]]).within(0.001)
  end

  [:cfloat, *(:cdouble if doubles?)].each do |type|
    it "computes with #{type} as Ruby does" do
      formulas = [->(a, b) { (a * b) - (a / b) + 2i }, ->(a, b) { (1.5 - a.conj) * b.abs2 }, ->(a, b) { (a**3) + (-b**-2) },
                  ->(a, b) { a**b }, ->(a, b) { a.abs + b.arg + a.real - b.imag }]
      for_all(2) do |random|
        a, b = Array.new(2) { points(24) }
        results = OpenCL::NDArray.eval(*formulas.map { _1.call(awkward(random, a, [4, 6], type), array(nest(b, [4, 6]), type:)) })
        formulas.zip(results) { |formula, result| expect(relative_error(result, a.zip(b).map { formula[*_1] })).to be < 20 * epsilon(type) }
      end
    end
  end

  it "has the elementary functions, on their principal branches" do
    asinh = ->(z) { log(z + sqrt((z * z) + 1)) }
    atanh = ->(z) { (log(1 + z) - log(1 - z)) / 2 }
    sinh, cosh = [-1, 1].map { |sign| ->(z) { (exp(z) + (sign * exp(-z))) / 2 } }
    definitions = {
      sqrt: method(:sqrt), exp: method(:exp), log: method(:log), sinh:, cosh:, asinh:, atanh:, sign: ->(z) { z / z.abs },
      expm1: ->(z) { exp(z) - 1 }, log1p: ->(z) { log(1 + z) }, log2: ->(z) { log(z) / Math.log(2) }, square: ->(z) { z * z },
      log10: ->(z) { log(z) / Math.log(10) }, tanh: ->(z) { sinh[z] / cosh[z] }, sin: ->(z) { sinh[z * 1i] * -1i },
      cos: ->(z) { cosh[z * 1i] }, tan: ->(z) { sinh[z * 1i] * -1i / cosh[z * 1i] }, asin: ->(z) { asinh[z * 1i] * -1i },
      atan: ->(z) { atanh[z * 1i] * -1i }, acos: ->(z) { (Math::PI / 2) + (asinh[z * 1i] * 1i) }, reciprocal: ->(z) { 1 / z },
      acosh: ->(z) { log(z + (sqrt(z + 1) * sqrt(z - 1))) }, rsqrt: ->(z) { 1 / sqrt(z) }
    }
    srand(Properties::SEED)
    given = array(values = points(60), type: complex)
    results = OpenCL::NDArray.eval(*definitions.keys.map { |name| given.public_send(name) })
    errors = definitions.zip(results).to_h { |(name, formula), result| [name, relative_error(result, values.map(&formula))] }
    expect(errors.reject { |_, error| error < 12 * epsilon(complex) }).to eq({})
  end

  it "neither overflows on the way, nor loses a zero's sign on a cut" do
    large = array([Complex(3e37, 4e37), Complex(-4.0, 0.0), Complex(-4.0, -0.0)], type: :cfloat)
    expect([(large / large.dup)[0], large.sqrt.to_a.drop(1)]).to eq([1, [2i, -2i]])
    expect(relative_error(large[0..0].sqrt, [sqrt(Complex(3e37, 4e37))])).to be < 1e-6
  end

  it "sums, multiplies and scans them" do
    for_all(2) do |random|
      shape = [3, random.choose(5, simulator? ? 40 : 2500)]
      values = Array.new(shape.inject(:*)) { random.choose(1, -1, 1i, -1i) }
      z = awkward(random, values, shape, complex)
      rows = nest(values, shape)
      expect([z.sum, z.prod(1).to_a, z.sum(0).to_a]).to eq([values.sum, rows.map { _1.inject(:*) }, rows.transpose.map(&:sum)])
      expect(flat(z.cumsum(1))).to eq(along(values, shape, 1) { |line| line.inject([]) { |all, it| all << (it + (all.last || 0)) } })
      expect(z.var(ddof: 0)).to be_within(1e-5).of(1 - values.sum.fdiv(values.size).abs2)
    end
  end

  it "moves them as any elements" do
    values = Array.new(20 * 18) { |at| Complex(at, -at) }
    z = array(nest(values, [20, 18]), type: complex)
    kept = z * 1
    z[1..18, 1..16] = z[1..18, 1..16] * 1i
    z[z.real > 358] = 7i
    expect([kept.t.dup.to_a, kept.take([19, 0], axis: 0)[true, 1].to_a]).to eq([nest(values, [20, 18]).transpose, values.values_at(343, 1)])
    expect([z[0, 1], z[1, 1], z[-1, -1], z.eq(7i).sum, z.nonzero.size]).to eq([1 - 1i, 19 + 19i, 7i, 1, 359])
    expect(array([2i, 1, 2i, 1 - 1i]).unique(counts: true).map(&:to_a)).to eq([[2i, 1 - 1i, 1], [2, 1, 1]])
  end

  it "multiplies matrices of them, and by real ones" do
    for_all(1) do |random|
      left, right = [[19, 21], [21, 17]].map { |shape| nest(values_of(random, :cfloat, shape.inject(:*)), shape) }
      [right, right.map { |row| row.map(&:real) }].each do |other|
        expected = left.map { |row| other.transpose.map { |column| row.zip(column).sum { |a, b| a * b } } }
        expect(array(left, type: :cfloat).matmul(array(other).cast(other == right ? :cfloat : :float)).to_a).to eq(expected)
      end
    end
  end

  it "refuses what needs an order, or would drop a part" do
    z = array([1i, 2])
    reals = array([1.0, 2])
    [-> { z < 1 }, -> { z.max }, -> { z.cummin }, -> { z.sort }, -> { z.floor }, -> { z % 2 }, -> { z.cast(:float) }, -> { z.median },
     -> { reals[0] = 1i }, -> { reals.store(z) }, -> { z.map { _1 } }, -> { z.searchsorted(1) }, -> { array([1i], type: :float) }]
      .each { |call| expect(&call).to raise_error(TypeError) }
    expect { z[0] = Complex(1, 10**400) }.to raise_error(RangeError)
  end
end
