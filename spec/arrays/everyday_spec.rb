# frozen_string_literal: true

RSpec.describe "everyday operations on arrays" do
  let(:arrays) { OpenCL::NDArray }

  # The nested Array whose elements the block gives, from their coordinates.
  def table(*shape, &) = nest(coordinates(shape).map { |place| yield(*place) }, shape)

  it "rearranges a matrix as plain Ruby does its rows" do
    for_all(3) do |random|
      shape = [random.range(2, 5), random.range(2, 5)]
      rows = nest(values = values_of(random, :int, shape.inject(:*)), shape)
      a = awkward(random, values, shape, :int)
      step = random.range(-6, 6)
      counts = rows.map { random.range(0, 2) }
      {
        a.tile(2, 3) => rows.map { _1 * 3 } * 2, a.roll(step, axis: 1) => rows.map { _1.rotate(-step) }, a.flip(0) => rows.reverse,
        a.repeat(counts, axis: 0) => rows.zip(counts).flat_map { |row, count| [row] * count }, a.repeat(2) => values.flat_map { [_1, _1] },
        arrays.stack([a, a.flip], axis: 1) => rows.zip(rows.reverse.map(&:reverse)), a.t => rows.transpose,
        a.diff => rows.map { |row| row.each_cons(2).map { |early, late| wrap(late - early, :int) } },
        a.tril(step) => table(*shape) { |i, j| j - i <= step ? rows[i][j] : 0 },
        a.triu(step) => table(*shape) { |i, j| j - i >= step ? rows[i][j] : 0 },
        a.diagonal(step) => coordinates(shape).select { |i, j| j - i == step }.map { |i, j| rows[i][j] },
        a.pad([[1, 0], [0, 2]], value: 9) => [[9] * (shape.last + 2), *rows.map { _1 + [9, 9] }]
      }.each { |result, expected| expect(result.to_a).to eq(expected) }
    end
  end

  it "pads in NumPy's modes, however far" do
    padded = %i[edge wrap reflect symmetric].map { |mode| array([1, 2, 3]).pad([4, 1], mode:).to_a }
    expect(padded).to eq([[1, 1, 1, 1, 1, 2, 3, 3], [3, 1, 2, 3, 1, 2, 3, 1], [1, 2, 3, 2, 1, 2, 3, 2], [3, 3, 2, 1, 1, 2, 3, 3]])
  end

  it "gives views that write through, and copies that do not" do
    a = arrays.zeros(2, 1, 4, type: :int)
    a.squeeze.diagonal(1).fill(1)
    a.split([3], axis: -1).last.fill(2)
    a.unstack.last.moveaxis(0, 1).flip[-1] = 3
    [a.tile(1), a.roll(0, axis: 0), a.repeat(1, axis: 0), a.pad(0), arrays.einsum("ijk", a)].each { _1.fill(9) }
    expect(a.to_a).to eq([[[0, 1, 0, 2]], [[3, 0, 1, 2]]])
    expect(arrays.meshgrid([1, 2, 3], [4, 5]).map(&:to_a)).to eq([[[1, 2, 3]] * 2, [[4] * 3, [5] * 3]])
  end

  it "searches and compares sets as plain Ruby does" do
    for_all(4) do |random|
      type = random.choose(:long, :float)
      known, wanted = [random.choose(0, 1, 5, 100), 41].map { |count| Array.new(count) { random.range(-20, 20) } }
      sorted, given = [known.sort, wanted].map { array(_1, type:) }
      expect(%i[left right].map { |side| sorted.searchsorted(given, side:).to_a })
        .to eq(%i[< <=].map { |order| wanted.map { |value| known.count { _1.public_send(order, value) } } })
      expect(given.isin(sorted.flip).to_a).to eq(wanted.map { known.include?(_1) })
      distinct = wanted.uniq.sort
      expect(given.unique(index: true, inverse: true).map(&:to_a))
        .to eq([distinct, distinct.map { wanted.index(_1) }, wanted.map { distinct.index(_1) }])
      expect(given.argsort(descending: true).to_a).to eq(wanted.each_index.sort_by { [-wanted[_1], _1] })
    end
    expect([Float::NAN, 0.1, 5].map { array([0.1, 1, Float::NAN], type: :float).searchsorted(_1) }).to eq([2, 0, 2])
    expect(array([1.0], type: :float).searchsorted([-1e300, 1e300]).to_a).to eq([0, 1]) if doubles?
  end

  it "searches exactly between signed and unsigned longs" do
    signed = array([-1, 2**62, (2**62) + 1], type: :long)
    unsigned = array([0, (2**62) + 1, (2**64) - 1], type: :ulong)
    expect([signed.searchsorted(unsigned).to_a, unsigned.searchsorted(signed, side: :right).to_a]).to eq([[1, 2, 3], [0, 1, 2]])
    expect(signed.isin(unsigned.tile(9)).to_a).to eq([false, false, true])
  end

  it "searches a long array for many values", unless: simulator? do
    values = arrays.randint(-5..30_010, 1_000_003, seed: 1)
    expect((arrays.arange(10_001) * 3).searchsorted(values)).to eq(((values + 2) / 3).clamp(0, 10_001))
  end

  it "interpolates quantiles" do
    for_all(3) do |random|
      rows = Array.new(3) { values_of(random, :float, 6) }
      fraction = random.range(0, 8) / 8.0
      place, rest = (fraction * 5).divmod(1)
      expect(array(rows, type: :float).quantile(fraction, axis: 1).to_a)
        .to eq(rows.map(&:sort).map { |row| row[place] + (rest * (row.fetch(place + 1, 0) - row[place])) })
    end
    expect([array([4, 1, 2, 9]).median, array([4, 1, 2]).quantile([0, 1]).to_a]).to eq([3, [1, 4]])
    expect(array([1, 2, Float::NAN]).median).to be_nan
  end

  %w[ij,jk bhqd,bhkd->bhqk ii->i ii ij,j,jk->ki ijk,jil->kl i,j->ji ij,ij->].each do |subscripts|
    it "sums #{subscripts} as its loops do" do
      for_all(1) do |random|
        given, wanted = subscripts.split("->", -1)
        sides = given.delete(",").chars.uniq.to_h { [_1, random.range(2, 4)] }
        wanted ||= given.delete(",").chars.tally.select { |_, count| count == 1 }.keys.sort.join
        shapes = given.split(",").map { sides.values_at(*_1.chars) }
        values = shapes.map { |shape| Array.new(shape.inject(:*)) { random.range(-5, 5) } }
        sums = coordinates(sides.values).map { sides.keys.zip(_1).to_h }.group_by { _1.values_at(*wanted.chars) }.sort.map do |_, terms|
          terms.sum { |at| given.split(",").zip(values, shapes).map { |own, *it| nest(*it).dig(*at.values_at(*own.chars)) }.inject(:*) }
        end
        expect(flat(arrays.einsum(subscripts, *values.zip(shapes).map { awkward(random, *_1, :int) }))).to eq(sums)
      end
    end
  end

  it "broadcasts in an einsum, and refuses sides that differ" do
    expect(arrays.einsum("...i,...i->...", [[[1, 2]], [[3, 4]]], [[1, 1], [0, 1]]).to_a).to eq([[3, 2], [7, 4]])
    expect { arrays.einsum("ij,jk", [[1, 2]], [[1]] * 3) }.to raise_error(ArgumentError, /j stands for sides of both 2 and 3/)
  end

  it "convolves as the definition does" do
    for_all(4) do |random|
      height = random.choose(1, 14)
      width = random.choose(3, 29)
      tall, wide = random.choose([1, 4], [3, 3], [2, 45])
      image, weights = [[height, width], [tall, wide]].map { |shape| table(*shape) { random.range(-5, 5) } }
      full = table(height + tall - 1, width + wide - 1) do |y, x|
        coordinates([tall, wide]).sum { |i, j| y >= i && x >= j ? weights[i][j] * (image.dig(y - i, x - j) || 0) : 0 }
      end
      a = awkward(random, image.flatten * 2, [2, height, width], :float)
      same = full[(tall - 1) / 2, height].map { _1[(wide - 1) / 2, width] }
      expect([a.convolve(weights).to_a, a.convolve(weights, mode: :same).to_a]).to eq([[full] * 2, [same] * 2])
    end
    expect([array([1, 2, 3]).convolve([1, -1], mode: :valid).to_a, array([1, 2, 3]).correlate([1i, 1]).to_a])
      .to eq([[1, 1], [2 - 1i, 3 - 2i]])
  end

  it "takes exponentials that would overflow" do
    a = array([[1000, 1001], [-Float::INFINITY] * 2], type: :float)
    expect(a.logsumexp(1)).to match_values([1001 + Math.log(1 + Math.exp(-1)), -Float::INFINITY]).within(1e-4)
    expect([a[0].softmax, a[0].log_softmax.exp]).to all(match_values([1 / (1 + Math::E), 1 / (1 + Math.exp(-1))]).within(1e-6))
    expect(a[true, 0].logaddexp(a[true, 1]).allclose(a.logsumexp(1))).to be(true)
    expect(array([1, 1, Float::NAN, 1e30]).isclose([1.000001, 1.001, Float::NAN, Float::INFINITY]).to_a).to eq([true, false, false, false])
  end

  it "rounds to digits, and divides down, as Ruby does", requires: [:double] do
    for_all(2) do |random|
      reals = Array.new(200) { random.range(-99_999, 99_999) / 1000.0 } + [1e300, -0.0]
      integers = Array.new(50) { random.range(-999, 999) }
      [2, -1].each { |digits| [reals, integers].each { |all| expect(array(all).round(digits).to_a).to eq(all.map { _1.round(digits) }) } }
      expect(array(reals.first(200)).div(0.1).to_a).to eq(reals.first(200).map { _1.divmod(0.1).first })
    end
  end

  it "draws integers evenly, and permutations" do
    counts = (arrays.randint(-2..3, 6000, seed: 1) + 2).bincount.to_a
    expect(counts).to have_attributes(size: 6).and all(be_within(120).of(1000))
    wide = arrays.randint(0...(3 << 62), 3000, seed: 2).to_a.map { _1 % 3 }.tally
    expect(wide.values).to have_attributes(size: 3).and all(be_within(120).of(1000))
    order = arrays.permutation(50, seed: 3).to_a
    expect([order.sort, order == order.sort, arrays.arange(50).shuffle(seed: 3).to_a]).to eq([[*0...50], false, order])
  end

  it "has Numo's and NumPy's habits" do
    a = array([[1, 5], [3, 2]], type: :float32)
    expect([a.sum(1).to_a, a.max(0, 1), a.cumsum(0).to_a, a.sort(1)[1].to_a, a.length, a.each.to_a, a.dtype, a.std(0).to_a[0]**2])
      .to match([[6, 5], 5, [[1, 5], [4, 7]], [2, 3], 4, [1, 5, 3, 2], :float, be_within(1e-6).of(2)])
    made = [arrays.zeros(1, type: :bit), arrays.arange(2, type: :uint8), arrays.linspace(0, 1, 2, type: :float16), a.cast(:complex64),
            arrays.random(1, type: :sfloat), arrays.ones_like(a, type: :int64), a.map(type: :int16) { 1 }, array(0..1, type: :int8)]
    expect(made.map(&:type)).to eq(%i[bool uchar half cfloat float long short char])
    expect([arrays.result_type(a, :int8), arrays.can_cast?(:double, :float), arrays.type_info(:half).values_at(:max, :epsilon)])
      .to eq([:float, false, [65_504, 2**-10]])
  end

  it "refuses what makes no sense, before it costs anything" do
    a = arrays.ones(2, 3)
    { ArgumentError => [-> { a.sum(0, axis: 1) }, -> { a.squeeze(0) }, -> { a.split(2, axis: 1) }, -> { a.pad(-1) }, -> { a.quantile(2) },
                        -> { arrays.stack([a, a.t]) }, -> { a.repeat([1, -1], axis: 0) }, -> { a.convolve([]) }, -> { a[0].tril },
                        -> { a.searchsorted(1) }, -> { arrays.randint(3...3) }, -> { a.roll([1, 2], axis: 0) }, -> { a[0...0].median }],
      TypeError => [-> { a.round(1.5) }, -> { a.repeat([0.5, 1], axis: 0) }, -> { arrays.randint(3, type: :float) }],
      OpenCL::AllocationError => [-> { a.tile(10**7, 10**7) }, -> { a.pad(10**8) }, -> { a.repeat([10**15, 1], axis: 0) }] }
      .each { |error, calls| calls.each { |call| expect(&call).to raise_error(error) } }
  end
end
