# frozen_string_literal: true

RSpec.describe "Fourier transforms" do
  def signal(count) = Array.new(count) { Complex(*Array.new(2) { rand(-1024..1023) / 1024.0 }) }

  # One of the definition's sums.
  def wave(values, number, sign = -1)
    terms = values.map.with_index { |value, at| value * Complex.polar(1, sign * 2 * Math::PI * (at * number % values.size) / values.size) }
    Complex(terms.sum(&:real), terms.sum(&:imag))
  end

  def dft(values, sign = -1) = values.each_index.map { |number| wave(values, number, sign) }

  # A GPU builds a kernel for each length.
  lengths = gpu? || simulator? ? [1, 2, 12, 17, 77, 128, 390] : [*1..20, 31, 64, 77, 97, 128, 169, 390]
  [:cfloat, *(:cdouble if doubles?)].each do |type|
    it "gives the definition's sums for #{type}, to the last bits" do
      srand(Properties::SEED)
      errors = lengths.to_h { |length| [length, signal(length).then { relative_error(array(_1, type:).fft, dft(_1)) } / epsilon(type)] }
      expect(errors.reject { |_, error| error < 4 }).to eq({})
    end

    it "takes long ones of #{type} in several passes, primes too", unless: simulator? do
      srand(Properties::SEED)
      [4096, 30_030, 2**17, 10_007].each do |length|
        given = array(values = signal(length), type:)
        numbers = [0, 1, length / 2, length - 1] + Array.new(4) { rand(length) }
        expect(relative_error(given.fft.take(numbers), numbers.map { wave(values, _1) })).to be < 5 * epsilon(type)
        expect(OpenCL::Linalg.norm(given.fft.ifft - given) / OpenCL::Linalg.norm(given)).to be < 5 * epsilon(type)
      end
    end
  end

  it "goes along any axis of any view, both ways" do
    for_all(simulator? ? 2 : 6) do |random|
      shape = Array.new(random.range(1, 3)) { random.choose(1, 4, 9, 17) }
      axis = random.range(0, shape.size - 1)
      given = awkward(random, values = signal(shape.inject(:*)), shape, :cfloat)
      expect(relative_error(given.fft(axis:), along(values, shape, axis) { dft(_1) })).to be < 1e-6
      expect(relative_error(given.ifft(axis:, norm: :forward), along(values, shape, axis) { dft(_1, 1) })).to be < 1e-6
    end
  end

  it "takes long columns as it does rows", unless: simulator? do
    tall = OpenCL::NDArray.normal(2, 2048, 11, type: :cfloat, seed: 1)
    expect(tall.fft(axis: 1).allclose(tall.swapaxes(1, 2).fft.swapaxes(1, 2), atol: 1e-4)).to be(true)
  end

  it "gives reals half a spectrum, and gets them back from it" do
    for_all(simulator? ? 2 : 5) do |random|
      shape = [random.choose(1, 2, 9, 12, 34), random.choose(1, 2, 9, 12, 34)]
      axis = random.range(0, 1)
      given = awkward(random, values = signal(shape.inject(:*)).map(&:real), shape, :float)
      whole = array(nest(along(values, shape, axis) { dft(_1) }, shape))
      expect(relative_error(given.rfft(axis:), whole[*[true] * axis, 0..(shape[axis] / 2)].to_a)).to be < 1e-6
      expect([given.rfft(axis:).irfft(n: shape[axis], axis:), given.rfftn.irfftn(shape:), given.ihfft.hfft(n: shape.last)])
        .to all(match_values(nest(values, shape)).within(2e-6)).and all(have_attributes(type: :float))
    end
  end

  it "cuts, pads, scales and shifts as NumPy does" do
    ramp = array([1, 2, 3], type: :float)
    expect([ramp.fft(n: 2), ramp.fft(n: 4), ramp.fft(n: 4, norm: :ortho), ramp.fftshift, ramp.ifftshift].map(&:to_a))
      .to eq([[3, -1], [6, -2 - 2i, 2, -2 + 2i], [3, -1 - 1i, 1, -1 + 1i], [3, 1, 2], [2, 3, 1]])
    expect([OpenCL::NDArray.fftfreq(4, spacing: 0.5).to_a, OpenCL::NDArray.rfftfreq(4).to_a]).to eq([[0, 0.5, -1, -0.5], [0, 0.25, 0.5]])
    expect { OpenCL::NDArray.fftfreq(4, spacing: 0) }.to raise_error(ArgumentError, /spacing/)
    expect([array([[1, 2], [3, 4]]).fft2.to_a, ramp.cast(:half).fft.type, OpenCL::NDArray.zeros(0, 4).rfft.shape])
      .to eq([[[10, -2], [-4, 0]], :cfloat, [0, 3]])
  end

  it "refuses what has no transform" do
    a = OpenCL::NDArray.ones(2, 4)
    { ArgumentError => [-> { a.fft(n: 0) }, -> { a[true, 0...0].fft }, -> { a.fft(norm: :none) }, -> { a.fftn(shape: [2], axes: [0, 1]) }],
      IndexError => [-> { a.fft(axis: 2) }], TypeError => [-> { (a * 1i).rfft }], OpenCL::AllocationError => [-> { a.fft(n: 2**50) }] }
      .each { |error, calls| calls.each { |call| expect(&call).to raise_error(error) } }
  end
end
