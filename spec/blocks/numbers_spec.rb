# frozen_string_literal: true

RSpec.describe "numbers in a block" do
  let(:integers) { { a: [7, -7, 7, -7, 0, 123_456, -1, 40], b: [2, 2, -2, -2, 5, 1000, 3, 64] } }
  let(:reals) { { x: [0.5, -0.5, 2.5, -2.5, 1.25, -7.75, 100.125, 3.0], y: [2.0, 0.25, -1.5, -4.0, 0.5, 3.0, 8.0, 3.0] } }

  it "have Ruby's integer operators" do
    expect_as_in_ruby(<<~RUBY, **integers)
      [a + b, a - b, a * b, -a, +a, ~a]
      [a / b, a % b, a / 2, a % 2, a / -3, a % -3, a / 8, a % 8, 100 / b]
      [a & b, a | b, a ^ b, a & -4]
      [a << 3, a >> 1, a << -1, a >> -2, a >> 70, a << b % 9, a >> b % 70, a << b.clamp(-9, 9), a >> b.clamp(-9, 9)]
      [a**2, a**0, a**3, (a % 10)**5, 2**(b % 40), b.pow(2)]
      [a < b, a <= 7, a > b, a >= 0, a == 7, a != b, a <=> b, a == 7.0, a < 7.5]
      [2**40 + a, 7 / 2 + a, -7 / 2 + a, (1 << 62) - 1 + a % 1]
    RUBY
  end

  it "have Integer's methods" do
    expect_as_in_ruby(<<~RUBY, **integers)
      [a.abs, a.magnitude, a.abs2, a.succ, a.pred, a.to_i, a.ord, a.bit_length, a[0], a[b]]
      [a.even?, a.odd?, a.zero?, a.positive?, a.negative?, a.integer?, a.finite?, a.between?(-1, 7), a.eql?(7), a.eql?(7.0), a.nil?]
      [a.allbits?(3), a.anybits?(8), a.nobits?(1)]
      [*a.divmod(b), a.div(b), a.modulo(b), a.remainder(b), a.fdiv(b), a.to_f, Float(a), Integer(a)]
      [a.gcd(b), a.lcm(b), *a.gcdlcm(12), Integer.sqrt(a.abs), Integer.sqrt(2**62 + a)]
      [a.pow(5, b), a.pow(b.abs, 1_000_000_007), a.pow(77, 2**61 - 1)]
      [a.clamp(-1, 5), a.clamp(0..), a.clamp(..3), a.clamp(1..2)]
      [a.floor, a.ceil, a.round, a.truncate, a.floor(-1), a.ceil(-1), a.round(-1), a.truncate(-2), (a * 5).round(-1)]
    RUBY
  end

  it "have Float's operators and methods, to the last bit" do
    expect_as_in_ruby(<<~RUBY, **reals)
      [x + y, x - y, x * y, x / y, x % y, -x, x**2, x * 0.1 + y, 1 / y, x / 3]
      [x < y, x == y, x != y, x >= 3, x <=> y, x.zero?, x.positive?, x.negative?, x.integer?, x.between?(-1, 1)]
      [x.floor, x.ceil, x.round, x.truncate, x.to_i, x.round(-1), x.floor(-1)]
      [x.round(1), x.floor(1), x.ceil(1), x.truncate(1), (x / 3).round(3), (x / 3).round(20)]
      [x.abs, x.abs2, x.fdiv(y), x.quo(y), x.modulo(y), x.remainder(y), x.div(y), *x.divmod(y), x.clamp(-1.0, 1.0)]
      [(x / 0).nan?, (x % x / 0).nan?, (x / 0).finite?, (x / 0).infinite? ? true : false, x / 0.0, x * Float::NAN, x + Math::PI]
      [x.next_float > x, x.prev_float < x, [x, y].min, [x, y, 1.0].max, Math.sqrt(x.abs)]
    RUBY
  end

  it "have all of Math" do
    expect_as_in_ruby(<<~RUBY, tolerance: 1e-12, **reals)
      [Math.sin(x), Math.cos(x), Math.tan(x), Math.atan(x), Math.atan2(x, y), Math.asin(x / 101), Math.acos(x / 101)]
      [Math.sinh(y), Math.cosh(y), Math.tanh(x), Math.asinh(x), Math.acosh(x.abs + 1), Math.atanh(x / 101)]
      [Math.exp(y), Math.log(x.abs), Math.log(x.abs, 3), Math.log2(x.abs), Math.log10(x.abs), Math.log(x * 0)]
      [Math.cbrt(x), Math.hypot(x, y), Math.erf(x), Math.erfc(x), Math.sqrt(4), x.abs**y, x**3, y**-2, 2**y]
      [Math.gamma(y + 0.125), *Math.lgamma(x), *Math.frexp(x), *Math.frexp(x * 0), Math.ldexp(x, 3)]
    RUBY
  end

  it "have Complex" do
    expect_as_in_ruby(<<~RUBY, tolerance: 1e-11, **reals)
      [*(Complex(x, y) + Complex(y, 1)).rect, *(Complex(x, y) - 2).rect, *(2 - Complex(x, y)).rect, *(x + y * 1i).rect]
      [*(Complex(x, y) * Complex(y, x)).rect, *(3 * Complex(x, y)).rect, *(-Complex(x, y)).conj.rect]
      [*(Complex(x, y) / Complex(y, 1.0)).rect, *(Complex(x, y) / 2).rect, *(1 / Complex(x, y)).rect]
      [*(Complex(x, y)**2).rect, *(Complex(x, y)**3).rect, *(Complex(x, y)**-2).rect, *(Complex(x, y)**0.5).rect, *(Complex(y, 1)**Complex(0.5, y)).rect]
      [Complex(x, y).abs, Complex(x, y).abs2, Complex(x, y).arg, *Complex.polar(y, x).rect, (Complex::I * x).imag, x.i.imaginary]
      [Complex(x, y) == Complex(3, 3), Complex(x, 0) == 3, Complex(x, y).finite?]
      z = 0; 3.times { z = z * z + Complex(0.1, y / 8) }; z.rect
    RUBY
  end

  it "wrap at their width, and meet as in arrays" do
    bytes, words, out = OpenCL.buffer(:uchar, [200, 100]), OpenCL.buffer(:uint, [4_000_000_000]), OpenCL.buffer(:long, size: 9)
    OpenCL.kernel(<<~RUBY).call(bytes, words, ints(2_000_000_000), 70_000, out, global: 1)
      |bytes, words, ints, n, out|
      total = 0
      bytes.each { |byte| total += byte }
      [bytes[0] + bytes[1], bytes[0] * 1000, total, bytes.sum, words[0] * 2, ints[0] * 2, n * n, cast(:uchar, n), cast(:char, 1e9)]
        .each_with_index { |value, at| out[at] = value }
    RUBY
    expect(out.to_a).to eq([44, 200_000, 300, 300, 3_705_032_704, -294_967_296, 4_900_000_000, 112, 127])
  end

  it "compare exactly, whatever their signs" do
    out = ints(9, 9, 9, 9)
    OpenCL.kernel("|big, small, out| [big[0] > small[0], big[0] == small[0], small[0] < big[0], big[0] > -1]" \
                  ".each_with_index { out[_2] = _1 ? 1 : 0 }")
          .call(OpenCL.buffer(:ulong, [(2**64) - 1]), ints(-1), out, global: 1)
    expect(out.to_a).to eq([1, 0, 1, 1])
  end

  it "count past 32 bits where they must" do
    out = OpenCL.buffer(:long, size: 2)
    square = OpenCL.kernel { |first, squares| squares[global_id - first] = global_id * global_id }
    [3, 70_000, (2**31) - 1].each do |first|
      square.call(first, out, global: 2, offset: first)
      expect(out.to_a).to eq([first**2, (first + 1)**2])
    end
  end

  it "are refused where the driver would give wrong ids" do
    skip "only NVIDIA's driver has such a limit" unless OpenCL.device.platform.name.start_with?("NVIDIA")
    out = OpenCL.buffer(:long, size: 1)
    id, size, group = %w[global_id global_size group_id].map { OpenCL.kernel("|out| out[0] = #{_1} if global_id == 2**32") }
    expect { id.call(out, global: 1, offset: 2**31) }.to raise_error(RangeError, /offset: must be below 2\*\*31/)
    expect { size.call(out, global: 2**33) }.to raise_error(RangeError, /global_size must be below/)
    expect { group.call(out, global: 2**33, local: 2) }.to raise_error(RangeError, /group_count must be below/)
    expect([id, group].map { _1.call(out, global: (2**32) + 256, local: 256) || out[0] }).to eq([2**32, 2**24])
  end

  it "keep a variable's Integers and Floats apart" do
    expect_as_in_ruby("v = a; half = v / 2; v = v + 0.5; [half, v / 2]\ns = 0; b.abs.times { s += 0.5 }; s / 2", **integers)
  end

  it "are doubles only where they meet no floats, and `real:` allows", requires: :double do
    third = OpenCL.function { |n| n / 3.0 }
    values = OpenCL.array([1], type: :float)
    arrays = [OpenCL::NDArray.build(1) { third.call(_1) }, OpenCL::NDArray.build(1, real: :float) { third.call(_1) },
              values.map { _1 * 0.1 }]
    expect(arrays.map(&:type)).to eq(%i[double float float])
    expect(OpenCL.kernel(real: :float) { |x, step| x[global_id] = (global_id + 0.5) * step }.to_source(values, 0.1))
      .not_to include("double")
  end
end
