# frozen_string_literal: true

RSpec.describe "a block on arrays" do
  let(:values) { (-20..20).to_a }
  let(:array) { OpenCL.array(values) }

  it "is lazy, and fuses with what is around it" do
    slope = 0.25
    halving = OpenCL.function { |n| n.abs.bit_length.times.count }
    sums = ((array.cast(:float) * 2).map { |v| v < 0 ? v * slope : v } + array.map(&halving)).reshape(1, 41).sum(axis: 1)
    expect([sums.lazy?, sums.explain.lines.first]).to eq([true, "1 kernel\n"])
    expect(sums.to_a).to eq([values.sum { |v| (v < 0 ? v * 0.5 : v * 2) + v.abs.bit_length }])
  end

  it "builds nothing for a new captured value, and keeps the one that it was made with" do
    step = 1
    shifted = -> { array.map { |v| v + step } }
    first = shifted.call.eval
    step = 5
    second = shifted.call
    step = 9
    expect([builds { second.eval }, first.to_a, second.to_a]).to eq([0, values.map { _1 + 1 }, values.map { _1 + 5 }])
  end

  it "takes more arrays, which broadcast, numbers, Symbols and Strings" do
    column = OpenCL.array([[1], [2]])
    expect(column.map([10, 20], 3) { |a, b, c| (a * b) + c }.to_a).to eq([[13, 23], [23, 43]])
    expect([column.map(&:even?), column.map(column, &:gcd), column.map("|v| -v"), column.map { 7 }].map(&:to_a))
      .to eq([[[false], [true]], [[1], [2]], [[-1], [-2]], [[7], [7]]])
    expect((column > 1).map { |is_large| is_large ? 3 : 4 }.to_a).to eq([[4], [3]])
    expect { column.map([1, 2, 3], [1, 2]) { 0 } }.to raise_error(ArgumentError, /broadcast/)
  end

  it "has the type of its value, or the one that it is given" do
    bytes = OpenCL.array([200], type: :uchar)
    made = [bytes.map { _1 + 100 }, bytes.map { _1 > 0 }, bytes.map(type: :short) { _1 * 1000 }, OpenCL::NDArray.build(1) { _1 }]
    expect(made.map { [_1.type, _1.item] }).to eq([[:uchar, 44], [:bool, true], [:short, 3392], [:long, 0]])
  end

  it "is a copy, even of its operand" do
    same = array.map { _1 }
    same[0] = 99
    expect([array[0], OpenCL::NDArray.build(0, 3) { 1 }.to_a, OpenCL::NDArray.build { 5 }.item]).to eq([-20, [], 5])
  end

  it "builds from indices, and reads the arrays that it captures as they were" do
    grid, weights = OpenCL::NDArray.arange(12).reshape(3, 4), ints(1, 10)
    turned = (grid * 2).transpose
    sums = OpenCL::NDArray.build(4, 3) { |r, c| (turned[r, c - 1] * weights[1]) + grid[c].sum }
    grid.fill(0)
    weights.fill(0)
    expect(sums.to_a).to eq((0..3).map { |r| (0..2).map { |c| ((((c - 1) % 3 * 4) + r) * 20) + (16 * c) + 6 } })
  end

  it "may be assigned to what it reads" do
    line = OpenCL::NDArray.arange(1000)
    line[true] = OpenCL::NDArray.build(1000) { line[_1 - 1] }
    expect(line.to_a).to eq([*0...1000].rotate(-1))
  end

  it "draws the Mandelbrot set as Ruby does", requires: :double do
    escape = OpenCL.function do |cx, cy|
      x = y = 0.0
      50.times do |n|
        x, y = (x * x) - (y * y) + cx, (2 * x * y) + cy
        return n if (x * x) + (y * y) > 4
      end
      50
    end
    picture = OpenCL::NDArray.build(20, 30) { |row, column| escape.call((column / 10.0) - 2, (row / 10.0) - 1) }
    expect(picture.to_a).to eq((0...20).map { |row| (0...30).map { |column| escape.call((column / 10.0) - 2, (row / 10.0) - 1) } })
  end

  it "raises when it is computed, each time, and writes nothing" do
    table, target = OpenCL.array([1, 2]), array.dup
    quotients = array.map { |v| 100 / v }
    2.times { expect { quotients.sum }.to raise_error(ZeroDivisionError, "divided by 0 (arrays_spec.rb:#{__LINE__ - 1})") }
    expect { target[true] = array.map { Math.sqrt(_1).floor } }.to raise_error(Math::DomainError)
    expect { array.abs.map { table[_1.clamp(0, 2)] }.to_a }
      .to raise_error(having_attributes(class: OpenCL::BoundsError, argument: "table", index: 2))
    expect { array.map { |v| v == 7 ? raise("not #{v}") : v }.to_a }.to raise_error(RuntimeError, /\Anot 7 /)
    expect([target.to_a, array.map { |v| v == 0 ? 0 : 100 / v }.to_a]).to eq([values, values.map { _1.zero? ? 0 : 100 / _1 }])
  end

  it "is not run on what lies past the end of a scan or a product" do
    steps = OpenCL.function { |n| n > 0 ? Integer.sqrt(n) : raise("no element") }
    ones = OpenCL::NDArray.ones(35, 37, type: :int)
    expect(ones.cumsum(axis: 1).map(&steps).to_a).to eq([(1..37).map { Integer.sqrt(_1) }] * 35)
    expect(ones.matmul(ones.transpose).map(&steps).to_a.flatten.uniq).to eq([6])
  end

  it "makes reductions and scans" do
    modulus = 1009
    multiples = OpenCL::NDArray.arange(1, 3001) * 6
    expect(OpenCL::NDArray.reduction(identity: 0) { |a, b| a.gcd(b) }.call(multiples.reshape(2, 1500), axis: 1).to_a).to eq([6, 6])
    expect(OpenCL::NDArray.reduction(identity: 1) { |a, b| a * b % modulus }.call(multiples[0...1000] % modulus))
      .to eq((1..1000).inject { _1 * _2 } * (6**1000) % 1009)
    expect(OpenCL::NDArray.scan(identity: 0) { |a, b| b == 0 ? a : b }.call(OpenCL.array([3, 0, 0, 5, 0])).to_a).to eq([3, 3, 3, 5, 5])
  end
end
