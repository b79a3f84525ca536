# frozen_string_literal: true

RSpec.describe OpenCL::NDArray do
  let(:matrix) { array([[1, 2], [3, 4]], type: :float) }

  it "takes its shape and type from the data" do
    inferred = [[1], [2**40], [2**63], [1, 0.5], [true], 1..2].map { |data| array(data).type }
    expect(inferred).to eq([:int, :long, :ulong, real, :bool, :int])
    expect(matrix).to have_attributes(shape: [2, 2], ndim: 2, size: 4, type: :float, to_a: [[1.0, 2.0], [3.0, 4.0]])
    expect([array(5).shape, array(5).item, array([[true, false]]).to_a]).to eq([[], 5, [[true, false]]])
  end

  it "makes filled arrays and sequences" do
    made = [described_class.zeros(2), described_class.ones([1, 2], type: :bool), described_class.full([2], 7, type: :int),
            described_class.arange(3),
            described_class.arange(5, 0, -2), described_class.arange(0, 1, 0.5), described_class.linspace(0, 1, 3), described_class.eye(2)]
    expect(made.map(&:to_a)).to eq([[0, 0], [[true, true]], [7, 7], [0, 1, 2], [5, 3, 1], [0, 0.5], [0, 0.5, 1], [[1, 0], [0, 1]]])
  end

  it "leaves a sequence's stop out, however its steps round" do
    bounds = (1..12).to_a.product([0, 1, -7]).map { |count, start| [start, (start + (count * 0.1)).round(1), 0.1] }
    sizes = (bounds + [[0, 0.9, 0.3], [1.3, 1, -0.1]]).map { |it| described_class.arange(*it).size }
    expect(sizes).to eq([*(1..12).flat_map { [_1] * 3 }, 3, 3])
  end

  it "promotes a signed integer with ulong to the device's widest real" do
    expect((array([-1]) + array([3], type: :ulong))).to have_attributes(type: real, to_a: [2])
  end

  it "is a buffer to kernels, and lies over one without a copy" do
    buffer = ints(1, 2, 3, 4)
    over = described_class.from_buffer(buffer, shape: [2, 2])
    kernel(:add).call(over, 10, global: 4)
    expect([over.to_a, over.buffer]).to eq([[[11, 12], [13, 14]], buffer])
    kernel(:saxpy).call(1, matrix.transpose, matrix, global: 4)
    expect(matrix.to_a).to eq([[2, 5], [5, 8]])
    expect { kernel(:add).call(over[1], 1, global: 2) }.to raise_error(ArgumentError, /add: argument 1 .* view/)
  end

  it "promotes types", requires: :double do
    pairs = { %i[char uchar] => :short, %i[int uint] => :long, %i[long ulong] => :double, %i[bool ushort] => :ushort,
              %i[long float] => :float, %i[float double] => :double, %i[uchar int] => :int }
    ones = ->(type) { described_class.ones(1, type:) }
    expect(pairs.keys.map { |first, second| (ones[first] + ones[second]).type }).to eq(pairs.values)
    expect([ones[:uchar] + 1, ones[:uchar] * 0.5, ones[:float] * 0.5, ones[:int].sqrt, ones[:int] > 0.5, ones[:bool] * 2].map(&:type))
      .to eq(%i[uchar double float double bool int])
  end

  it "compares whole arrays with ==" do
    expect([matrix == matrix.dup, matrix == matrix.transpose, matrix == matrix.flatten, matrix == [[1, 2], [3, 4]]])
      .to eq([true, false, false, true])
  end

  it "works when empty" do
    none = described_class.zeros(0, 3)
    expect([(none + 1).to_a, none.transpose.to_a, none.sum, none.sum(axis: 0).to_a, none.max(axis: 1).to_a, none.all?, none.cumsum.shape])
      .to eq([[], [[], [], []], 0, [0, 0, 0], [], true, [0, 3]])
    expect([none.sort.size, none.unique.size, none[none > 1].size, none.take([]).size, none.histogram(bins: 1).first.to_a, none[0..].shape])
      .to eq([0, 0, 0, 0, [0], [0, 3]])
    expect([none.transpose.matmul(none).to_a, none.mean]).to match([[[0] * 3] * 3, be_nan])
  end

  it "prints as Numo does" do
    expect((matrix / 2).inspect).to eq("OpenCL::NDArray(float)#shape=[2,2]\n[[0.5, 1], \n [1.5, 2]]")
    expect(matrix[0].inspect).to eq("OpenCL::NDArray(float)(view)#shape=[2]\n[1, 2]")
    lines = described_class.zeros(30, 2, 100).inspect.lines
    expect([lines.size, lines[2], lines.last]).to match([22, /\A  \[0, 0, .*, \.\.\.\]\], \n/, " ..."])
    expect(matrix.tap { |it| it.buffer.release }.inspect).to include("released")
  end

  {
    "a ragged Array" => [ArgumentError, /ragged/, -> { array([[1, 2], [3]]) }],
    "numbers beside Arrays" => [ArgumentError, /ragged/, -> { array([1, [2]]) }],
    "shapes that do not broadcast" => [ArgumentError, /\[2, 2\] and \[3\] do not broadcast/, -> { matrix + [1, 2, 3] }],
    "a bad reshape" => [ArgumentError, /cannot reshape \[2, 2\] to \[3, 1\]/, -> { matrix.reshape(3, -1) }],
    "a bad axis" => [IndexError, /axis 2 is out of range for 2/, -> { matrix.sum(axis: 2) }],
    "an index outside" => [IndexError, /index -3 is out of range for axis 1 of size 2/, -> { matrix[0, -3] }],
    "a slice outside" => [IndexError, /index 2 /, -> { matrix[0..2] }],
    "too many indices" => [IndexError, /3 indices are too many/, -> { matrix[0, 0, 0] }],
    "too many new axes" => [ArgumentError, /at most 32 dimensions/, -> { matrix[*[:new] * 31] }],
    "too many axes from a take" => [ArgumentError, /at most 32/, -> { matrix.take(array(0).reshape([1] * 32), axis: 0) }],
    "a bound that every element passes" => [RangeError, /1000 is out of range/, -> { array([1], type: :uchar).clamp(1000, 2000) }],
    "evaluating what is no array" => [TypeError, /each array must be/, -> { described_class.eval(matrix, 1) }],
    "an index outside in take" => [IndexError, /index 4 is out of range/, -> { matrix.take([0, 4]) }],
    "a mask of another shape" => [IndexError, /mask of shape \[3\]/, -> { matrix[[true, false, true]] }],
    "a number out of range" => [RangeError, /300 is out of range for uchar/, -> { array([1], type: :uchar) + 300 }],
    "an Array out of range for a slice" => [RangeError, /256/, -> { array([1, 2], type: :uchar)[true] = [1, 256] }],
    "an Array out of range for a mask" => [RangeError, /1e300/, -> { matrix[matrix > 3] = [1e300] }],
    "an Array out of range for a snippet" =>
      [RangeError, /-1/, -> { described_class.elementwise("a + n", { a: nil, n: :uchar }).call(matrix, [-1, 0]) }],
    "a sequence without an end" => [RangeError, /span/, -> { described_class.linspace(0, Float::INFINITY, 3) }],
    "a histogram too wide to divide" => [RangeError, /span/, -> { (array([-1, 1], type: real) * (doubles? ? 1e308 : 3e38)).histogram }],
    "a histogram of an empty range" => [ArgumentError, /1\.\.\.1/, -> { matrix.histogram(range: 1...1) }],
    "reals assigned to integers" => [TypeError, /cast them first/, -> { array([1])[true] = array([0.5]) }],
    "bit operations on reals" => [TypeError, /& does not apply to float/, -> { matrix & 1 }],
    "division by zero" => [ZeroDivisionError, /divided by 0/, -> { array([1]) / 0 }],
    "the least of nothing" => [ArgumentError, /min of no elements/, -> { array([]).min }],
    "unequal inner sizes" => [ArgumentError, /inner sizes/, -> { matrix.matmul([[1, 2, 3]]) }],
    "another context's array" => [ArgumentError, /different contexts/, -> { matrix + OpenCL::Context.new.array([1]) }],
    "being recorded" => [ArgumentError, /cannot be recorded/, -> { (matrix + 1).then { |lazy| OpenCL.record { lazy.eval } } }]
  }.each do |what, (error, message, misuse)|
    it("refuses #{what}") { expect { instance_exec(&misuse) }.to raise_error(error, message) }
  end

  it "holds more than 2**31 elements" do
    skip "it needs a GPU with 40 GiB" unless gpu? && OpenCL.device.global_mem_size > 40 << 30
    OpenCL::Context.open do |context|
      size = (2**32) + 5
      huge = described_class.ones(size, type: :uchar, context:)
      huge[-2] = 0
      huge[-3..] = huge[-3..] + 2
      expect([(huge * 2).sum, huge.argmax, (huge + 1)[-3..].to_a, huge.cummax[-4..].to_a])
        .to eq([2 * (size + 5), size - 3, [4, 3, 4], [1, 3, 3, 3]])
      expect(huge[(-1..) % -1].argmin).to eq(3)
      # nonzero takes 8 bytes for each element, in one allocation.
      expect((huge > 1).nonzero.to_a).to eq([size - 3, size - 2, size - 1]) if context.device.max_mem_alloc_size >= 8 * size
    end
  end
end
