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

  it "sorts the keys as they were, though another thread writes to them between its launches" do
    values = Array.new(400) { |at| at * 7919 % 60_000 }
    writes = 0
    results = %i[sort argsort].map do |name|
      keys = array(values, type: :ushort)
      writer = TracePoint.new(:return, :c_return) do |point|
        keys.buffer.fill(65_535 - (writes += 1)) if point.method_id == :call && point.defined_class == OpenCL::Kernel
      end
      writer.enable { keys.send(name) }.to_a
    end
    expect([*results, writes]).to match([values.sort, values.each_index.sort_by { |at| values[at] }, be > 4])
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

  describe "matmul" do
    def product(left, right) = left.map { |row| right.transpose.map { |column| row.zip(column).sum { |a, b| a * b } } }

    [%i[float tiled], %i[long tiled], [:float, nil], [:double, nil]].each do |type, engine|
      it "multiplies #{type} by #{engine || "default"} as plain Ruby does", requires: [type] & [:double] do
        for_all(3) do |random|
          rows, inner, columns = [[1, 33, simulator? ? 5 : 130], [1, 17, 35], [1, 37, simulator? ? 5 : 129]].map do |sizes|
            random.choose(*sizes)
          end
          left, right = [[rows, inner], [inner, columns]].map { |shape| nest(Array.new(shape.inject(:*)) { random.range(-9, 9) }, shape) }
          result = awkward(random, left.flatten, [rows, inner], type).matmul(array(right, type:), engine:)
          expect(result.to_a).to eq(product(left, right))
        end
      end
    end

    it "takes vectors, stacks and small integers" do
      matrix = [[1, 2], [3, 4]]
      stack = array([matrix, matrix.transpose], type: :uchar)
      expect([array(matrix).matmul([1, 1]).to_a, array([1, 1]).matmul(matrix).to_a, stack.matmul(stack[0]).to_a])
        .to eq([[3, 7], [4, 6], [product(matrix, matrix), product(matrix.transpose, matrix)]])
    end

    it "gives a vector the result that it gives a column" do
      results = { bool: [[true, true], [false, false]], char: [[100, 100], [3, -7]] }.map do |type, rows|
        matrix = array(rows, type:)
        [matrix.matmul(matrix[0]), matrix.matmul(matrix[0, true, :new]).flatten].map(&:to_a)
      end
      expect(results).to eq([[[true, false]] * 2, [[32, 112]] * 2])
    end

    it "goes to CLBlast where that is installed", unless: simulator? do
      needs Dir.glob("/usr/lib/*/libclblast.so.1").first || "libclblast.so.1"
      expect(OpenCL::BLAS).to receive(:multiply).and_call_original
      expect(array([[2]], type: :float).matmul([[3]]).to_a).to eq([[6]])
    end
  end

  it "is clean under Oclgrind's race and bounds checks", :subprocess, if: simulator? && !ENV["OCLGRIND_DATA_RACES"] do
    specs = %w[indexing reductions algorithms].map { |name| "#{__dir__}/#{name}_spec.rb" }
    script = "#{folder_of({ "run.rb" => 'load Gem.bin_path("rspec-core", "rspec")' })}/run.rb"
    result = cli("check", script, *specs, "#{__dir__}/elementwise_spec.rb", chdir: Processes::ROOT, timeout: 1800)
    expect(succeeding(result).out).to include(" 0 failures", "no bad access or data race found")
  end
end
