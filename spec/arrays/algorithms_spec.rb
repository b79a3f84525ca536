# frozen_string_literal: true

RSpec.describe "array algorithms" do
  %i[uchar short uint long float double].each do |type|
    it "sorts #{type} stably, as plain Ruby does", requires: [type] & [:double] do
      for_all(4) do |random|
        shape = random.choose([1], [193], [simulator? ? 1100 : 9001], [3, 200], [40, 5])
        values = values_of(random, type, shape.inject(:*))
        subject = awkward(random, values, shape, type)
        axis = random.choose(nil, *shape.each_index)
        expect(flat(subject.sort(axis:))).to eq(along(values, shape, axis, &:sort))
        expect(flat(subject.argsort(axis:))).to eq(along(values, shape, axis) { |line| line.each_index.sort_by { |at| [line[at], at] } })
      end
    end
  end

  [1, 50].each do |copies|
    it "orders #{6 * copies} floats with both zeros as equal and NaN last" do
      special = array([-Float::NAN, 0.0, -0.0, Float::INFINITY, -2, Float::NAN] * copies, type: :float)
      kinds = special.argsort.to_a.map { |at| at % 6 }
      expect(kinds).to eq(([4] * copies) + ([1, 2] * copies) + ([3] * copies) + ([0, 5] * copies))
    end
  end

  it "sorts a large array" do
    keys = OpenCL::NDArray.random(simulator? ? 3000 : 3_000_001, type: :uint, seed: 1)
    sorted = keys.sort
    expect([(sorted[1..] >= sorted[...-1]).all?, keys.take(keys.argsort) == sorted, sorted.sum]).to eq([true, true, keys.sum])
  end

  it "sorts the keys as they were at some moment, though another thread writes to them between its launches" do
    keys = OpenCL::NDArray.zeros(2100, type: :ushort)
    writer = Thread.new { (1..).each { |round| keys.buffer.fill(round * 257 % 65_536) && Thread.pass } }
    results = Array.new(simulator? ? 1 : 20) { [keys.sort.to_a.uniq.size, keys.argsort.to_a] }
    expect(results.uniq).to eq([[1, [*0...2100]]])
  ensure
    writer&.kill&.join
  end

  it "keeps each zero's sign and each NaN's bits in a sort, in their order" do
    words = [0x7FC00001, 0x80000000, 0, 0xFFC00002, 0xBF800000, 0x80000000]
    [1, 500].each do |copies|
      sorted = OpenCL::NDArray.from_binary((words * copies).pack("L*"), type: :float).sort.to_binary.unpack("L*")
      expect(sorted).to eq([[4], [1, 2, 5], [0, 3]].flat_map { |places| words.values_at(*places) * copies })
    end
  end

  describe "topk" do
    %i[char float long].each do |type|
      it "gives the first of a stable sort of #{type}, from either end" do
        for_all(5) do |random|
          shape = random.choose([7], [3, 100], [90, 2], [2, simulator? ? 4200 : 40_000])
          values = values_of(random, type, shape.inject(:*))
          axis = shape.index(shape.max)
          count = random.choose(0, 1, 7, 70).clamp(..shape.max)
          smallest = random.boolean
          best = lines(shape, [axis]).map do |line|
            line.each_with_index.map { |at, place| [values[at], place] }.min_by(count) { |value, place| [smallest ? value : -value, place] }
          end
          results = awkward(random, values, shape, type).topk(count, axis:, smallest:).map { |it| flat(axis.zero? ? it.transpose : it) }
          expect(results.transpose).to eq(best.flatten(1))
        end
      end
    end

    it "takes NaN as the largest, and all elements without an axis" do
      special = array([[1, Float::NAN], [3, -0.0]], type: :float)
      expect([special.topk(2).last.to_a, special.topk(4, smallest: true).last.to_a]).to eq([[1, 2], [3, 0, 2, 1]])
      expect { special.topk(3, axis: 1) }.to raise_error(ArgumentError, /3 of the 2 elements along axis 1/)
    end
  end

  it "finds the distinct values and their counts" do
    for_all(4) do |random|
      values = values_of(random, :short, random.choose(1, 400))
      expect(array(values, type: :short).unique(counts: true).map(&:to_a)).to eq(values.tally.sort.transpose)
    end
    expect(array([Float::NAN, 1, Float::NAN, 1], type: :float).unique).to match_values([1, Float::NAN])
  end

  it "counts a histogram by its own edges" do
    for_all(6) do |random|
      values = values_of(random, :float, 500)
      bins = random.choose(1, 7, 3000)
      counts, edges = array(values, type: :float).histogram(bins:, range: random.choose(nil, -10..10)).map(&:to_a)
      found = values.select { |value| value.between?(edges.first, edges.last) }
                    .map { |value| (edges.bsearch_index { |edge| edge > value } || bins) - 1 }.tally
      expect(counts).to eq(Array.new(bins) { |bin| found.fetch(bin, 0) })
    end
  end

  # NumPy 2 gives these for the same calls.
  it "counts a value on an edge as NumPy does" do
    tenths = Array.new(11) { |tenth| tenth / 10.0 }
    expect(array(tenths, type: :float).histogram(range: 0..1).first.to_a).to eq([1, 1, 1, 1, 1, 1, 1, 1, 1, 2])
    expect(array(tenths.map { |it| (it * 0.7) + 0.1 }, type: :float).histogram.first.to_a).to eq([1, 2, 0, 1, 1, 2, 1, 0, 1, 2])
    expect(array(tenths, type: :double).histogram(range: 0..1).first.to_a).to eq([1, 1, 2, 0, 1, 2, 1, 0, 1, 2]) if doubles?
  end

  it "counts a histogram's upper edge only if the range includes it" do
    expect([1..3, 1...3].map { |range| array([1, 2, 3]).histogram(bins: 2, range:).first.to_a }).to eq([[1, 2], [1, 1]])
  end

  describe "random numbers" do
    # The known answers that Philox's authors publish with Random123.
    {
      [0, 0] => [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
      [(2**64) - 1, (2**128) - 1] => [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
      [0x299f31d0_a4093822, 0x03707344_13198a2e_85a308d3_243f6a88] => [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
    }.each do |(seed, counter), words|
      it("match Philox4x32-10 for key #{seed.to_s(16)}") do
        expect(OpenCL::NDArray.random(4, type: :uint, seed:, counter:).to_a).to eq(words)
      end
    end

    it "are uniform from their top bits, and go on where a counter says" do
      words = OpenCL::NDArray.random(11, type: :uint, seed: 5).to_a
      expect(OpenCL::NDArray.random([7], seed: 5, counter: 1).to_a).to eq(words.drop(4).map { |word| (word >> 8) / (2.0**24) })
      expect(OpenCL::NDArray.random(9).to_a).not_to eq(OpenCL::NDArray.random(9).to_a)
    end

    { float: 2e-6, double: 1e-14 }.each do |type, tolerance|
      it "are normal by Box-Muller, as #{type}", requires: [type] & [:double] do
        expected = OpenCL::NDArray.random(1000, type:, seed: 2).to_a.each_slice(2).flat_map do |distance, turn|
          Complex.polar(Math.sqrt(-2 * Math.log(1 - distance)), 2 * Math::PI * turn).rect
        end
        expect(OpenCL::NDArray.normal(1000, type:, seed: 2)).to match_values(expected).within(tolerance)
      end
    end

    it "have the same bits on every device" do
      digest = ->(*types) { Digest::SHA256.hexdigest(types.map { |type| OpenCL::NDArray.normal(999, type:, seed: 1).to_binary }.join) }
      expect(digest[:float]).to start_with("56122576ee5ac7e7")
      # Rusticl's fma of doubles rounds twice on a CPU, and it has no doubles by default.
      expect(digest[:float, :double]).to start_with("a9e7375760169a5d") unless rusticl?
    end
  end
end
