# frozen_string_literal: true

RSpec.describe "writing by index" do
  def small(random, type, count)
    Array.new(count) { random.range(0, 3) * ((type in :cfloat | :cdouble) ? 1 - 2i : 1) }
  end

  # Yields the flat places of the target and of the values, in the order of the indices.
  def each_write(shape, axis, indices)
    coordinates([*shape.first(axis), indices.size, *shape.drop(axis + 1)]).each_with_index do |place, at|
      place[axis] = indices[place[axis]] % shape[axis]
      yield place.zip(shape).inject(0) { |all, (index, side)| (all * side) + index }, at
    end
  end

  [:float, :uchar, :long, :half, doubles? ? :cdouble : :cfloat].each do |type|
    it "assigns and adds #{type} as a loop in Ruby does" do
      for_all(3) do |random|
        shape = Array.new(random.range(1, 3)) { random.range(1, 5) }
        axis = random.range(0, shape.size - 1)
        indices = Array.new(random.choose(1, 4, 9)) { random.range(-shape[axis], shape[axis] - 1) }
        sides = shape.dup.tap { _1[axis] = indices.size }
        old, values = [shape, sides].map { |it| small(random, type, it.inject(:*)) }
        assigned, added = Array.new(2) { awkward(random, old, shape, type) }
        assigned[*[true] * axis, array(indices)] = awkward(random, values, sides, type)
        added.scatter_add(indices, awkward(random, values, sides, type), axis:)
        expected = [old.dup, old.dup]
        each_write(shape, axis, indices) { |to, from| (expected[0][to] = values[from]) && (expected[1][to] += values[from]) }
        expect([flat(assigned), flat(added)]).to eq(expected)
      end
    end
  end

  it "keeps the last of many values for one place, and adds them all" do
    count = simulator? ? 3000 : 300_000
    [7, 20_000].each do |side|
      indices = OpenCL::NDArray.randint(side, count, seed: side)
      last, sums = %i[int float].map { |type| OpenCL::NDArray.zeros(side, type:) }
      last[indices] = OpenCL::NDArray.arange(count)
      tally = indices.to_a.tally
      expect(last.to_a).to eq(indices.to_a.each_with_index.with_object([0] * side) { |(index, at), all| all[index] = at })
      expect([sums.scatter_add(indices, 1).to_a, indices.bincount(size: side).to_a]).to all(eq(Array.new(side) { tally.fetch(_1, 0) }))
    end
  end

  describe "millions of values for a long vector" do
    before { skip "it takes too long in a simulator" if simulator? }

    # The data come so many times over, which spares Ruby most of the work.
    let(:turns) { 65 }
    let(:count) { (2**17) + 3 }

    def totals(side, indices, values, times = turns)
      indices.to_a.zip(values).each_with_object([0] * side) { |(at, value), all| all[at] += times * value }
    end

    def differences(result, expected) = result.to_a.zip(expected).count { |own, other| own != other }

    { "even" => ->(even, _) { even }, "sorted" => ->(even, _) { even.sort }, "few" => ->(even, _) { even % 50 * 160 },
      "skewed and negative" => ->(even, side) { ((even.cast(:float) * even / side).cast(:long) % side) - side } }.each do |name, spread|
      it "adds them where the indices are #{name}" do
        { float: 8193, int: 250_001 }.each do |type, side|
          indices = spread.call(OpenCL::NDArray.randint(side, count, seed: side), side)
          values = (OpenCL::NDArray.randint(9, count, seed: 1) - 4).cast(type)
          room = OpenCL::NDArray.ones(2 * side, type:)
          room[(-1..).step(-2)].scatter_add(indices.tile(turns), values.tile(turns).eval.flip)
          expect(differences(room, totals(side, indices, values.to_a.reverse).reverse.flat_map { [1, _1 + 1] })).to eq(0)
        end
      end
    end

    it "counts them, and takes values that broadcast, in several pieces" do
      labels = OpenCL::NDArray.randint(60_000, count, seed: 3).cast(:ushort)
      sums = OpenCL::NDArray.zeros(60_000)
      steps = OpenCL.profile { sums.scatter_add(labels.tile(257, 1), OpenCL::NDArray.arange(257).reshape(257, 1)) }.rows
      expect(steps.find { _1.name == "deal" }&.calls).to eq(OpenCL.device.gpu? ? 2 : nil)
      expect(differences(sums, totals(60_000, labels, [(0..256).sum].cycle, 1))).to eq(0)
      expect(differences(labels.tile(turns).bincount(size: 60_000), totals(60_000, labels, [1].cycle))).to eq(0)
    end

    it "changes nothing for one bad index, and leaves alone the places that none names" do
      sums = array([-0.0] * 10_000, type: :float)
      good = OpenCL::NDArray.randint(9000, count * turns, seed: 1)
      { int: -10_001, long: 2**32, ulong: (2**64) - 1, ushort: 10_000 }.each do |type, stray|
        indices = good.cast(type).dup.tap { _1[-1] = stray }
        2.times { expect { sums.scatter_add(indices, 1) }.to raise_error(IndexError, /index #{stray} is out/) }
      end
      expect([sums.scatter_add(good, 1).sum, sums[9000..].to_a.map(&:to_s).uniq]).to eq([good.size, ["-0.0"]])
    end
  end

  it "writes through several lists, and through indices of any shape" do
    grid = OpenCL::NDArray.zeros(3, 4, type: :int)
    grid[[2, 0], [1, 3, 1]] = [[1, 2, 3], [4, 5, 6]]
    grid[[false, true, false], [0]] = 7
    grid[1, [[1, 2], [3, 3]]] = [8, 9]
    expect(grid.to_a).to eq([[0, 6, 0, 5], [7, 8, 9, 9], [0, 3, 0, 2]])
  end

  it "reads the old elements where the values or the indices are the target's own, and spares lazy readers" do
    a = array([2, 0, 1, 3])
    before = a + 0
    a[a.flatten] = a[(-1..).step(-1)]
    expect([a.to_a, before.to_a, a.scatter_add([1, 0], a[0..1]).to_a]).to eq([[1, 0, 3, 2], [2, 0, 1, 3], [1, 1, 3, 2]])
  end

  it "raises for a bad index or value, and changes nothing" do
    a = OpenCL::NDArray.ones(2, 3)
    wide = array([0, (2**64) - 1], type: :ulong)
    { IndexError => [-> { a[[0, 2]] = 5 }, -> { a[[0], [1, -4]] = 5 }, -> { a[[5], [1]] = 5 }, -> { a.scatter_add(wide, 1) },
                     -> { a.scatter_add(array([1, 2]) + 1, 1, axis: 1) }, -> { a.take_along_axis([[3]]) }],
      TypeError => [-> { a[[0.5]] = 1 }, -> { a[[0]] = 1i }, -> { a.eq(1).scatter_add([0], true) }],
      ArgumentError => [-> { a[[0, 1]] = [1, 2] }, -> { a.broadcast_to(2, 2, 3)[[0]] = 1 }, -> { a.take_along_axis([0]) }],
      FrozenError => [-> { a.dup.freeze[[0]] = 1 }, -> { a.dup.freeze.scatter_add([0], 1) }] }
      .each { |error, calls| calls.each { |call| expect(&call).to raise_error(error) } }
    expect(a.to_a).to eq([[1] * 3] * 2)
  end

  it "checks indices again once they have been written to" do
    indices = array([0, 1])
    a = OpenCL::NDArray.zeros(2).scatter_add(indices, 1)
    indices[[1]] = 2
    expect { a.scatter_add(indices, 1) }.to raise_error(IndexError, "index 2 is out of range for axis 0 of size 2")
  end

  it "counts labels, and sums their weights" do
    labels = array([3, 0, 3, 1], type: :uchar)
    expect([labels.bincount, labels.bincount(size: 6), labels.bincount(weights: [0.5, 1, 2, 4]), labels[0...0].bincount].map(&:to_a))
      .to eq([[1, 1, 0, 2], [1, 1, 0, 2, 0, 0], [1, 4, 0, 2.5], []])
    expect { labels.bincount(size: 3) }.to raise_error(IndexError, /label 3/)
    expect { array([1, -1]).bincount }.to raise_error(IndexError, /negative/)
    expect { array([2**60]).bincount }.to raise_error(OpenCL::AllocationError)
  end

  it "takes along an axis what argsort names" do
    for_all(4) do |random|
      shape = Array.new(random.range(1, 3)) { random.range(1, 5) }
      axis = random.range(0, shape.size - 1)
      values = values_of(random, :int, shape.inject(:*))
      a = awkward(random, values, shape, :int)
      expect(flat(a.take_along_axis(a.argsort(axis) - (shape[axis] * random.range(0, 1)), axis:))).to eq(along(values, shape, axis, &:sort))
    end
  end
end
