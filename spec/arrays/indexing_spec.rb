# frozen_string_literal: true

RSpec.describe "indexing arrays" do
  def random_index(random, side)
    first, last = Array.new(2) { random.range(0, side - 1) }.sort
    random.choose([first - side, [first]], [true, [*0...side]], [first..last, [*first..last]], [first...last, [*first...last]],
                  [(first..) % 2, first.step(side - 1, 2).to_a], [(last..first) % -1, last.downto(first).to_a])
  end

  def places(shape, picks)
    picks.first.product(*picks.drop(1)).map { |place| place.zip(shape).inject(0) { |at, (index, side)| (at * side) + index } }
  end

  it "slices, and assigns to slices, as plain Ruby would" do
    for_all(40) do |random|
      shape = Array.new(random.range(1, 3)) { random.choose(1, 4, 7) }
      values = values_of(random, :short, shape.inject(:*))
      subject = awkward(random, values, shape, :short)
      indices, picks = shape.map { |side| random_index(random, side) }.transpose
      expect(flat(subject[*indices])).to eq(values.values_at(*places(shape, picks)))

      number = random.boolean || indices.all?(Integer)
      subject[*indices] = number ? 5 : ~subject[*indices]
      places(shape, picks).each { |at| values[at] = number ? 5 : ~values[at] }
      expect(flat(subject)).to eq(values)
    end
  end

  it "assigns between slices that overlap" do
    a = OpenCL::NDArray.arange(600)
    a[1..] = a[...-1]
    a[true] = a[(-1..) % -1]
    expect(a.to_a).to eq([*598.downto(0), 0])
  end

  it "reshapes and transposes as views" do
    a = OpenCL::NDArray.arange(6)
    a.reshape(2, -1).transpose[2, 0] = 9
    expect([a.to_a, a.reshape(2, 3).transpose.flatten.to_a, a.expand_dims(0).shape, a[false, :new].shape])
      .to eq([[0, 1, 9, 3, 4, 5], [0, 3, 1, 4, 9, 5], [1, 6], [6, 1]])
    expect { a.broadcast_to(2, 6)[true, 0] = 1 }.to raise_error(ArgumentError, /broadcast view/)
  end

  it "copies large transposes through tiles" do
    stack = OpenCL::NDArray.arange(2 * 33 * 70).reshape(2, 33, 70)
    expect(stack.transpose(0, 2, 1).to_a).to eq(stack.to_a.map(&:transpose))
    expect(stack[1, 1.., 3..].transpose.to_a).to eq(stack.to_a[1].drop(1).map { |row| row.drop(3) }.transpose)
  end

  it "concatenates" do
    expect(OpenCL::NDArray.concatenate([[[1], [2]], array([[0.5], [1.5]], type: :float)], axis: 1).to_a).to eq([[1, 0.5], [2, 1.5]])
    expect { array([[1]]).concatenate([[1, 2]]) }.to raise_error(ArgumentError, /\[1, 1\] and \[1, 2\] along axis 0/)
  end

  it "selects by mask, and takes, as plain Ruby would" do
    for_all(8) do |random|
      shape = [random.choose(1, 9, 130), 3]
      values, flags = %i[int bool].map { |type| values_of(random, type, shape.inject(:*)) }
      subject = awkward(random, values, shape, :int)
      expect(subject[awkward(random, flags, shape, :bool)].to_a).to eq(values.select.with_index { |_, at| flags[at] })
      rows = Array.new(4) { random.range(-shape[0], shape[0] - 1) }
      expect([subject[rows].to_a, subject.take(rows).to_a, subject[true, [2, 0]].to_a])
        .to eq([nest(values, shape).values_at(*rows), values.values_at(*rows), nest(values, shape).map { |row| row.values_at(2, 0) }])
    end
  end

  it "takes any nonzero byte that a kernel leaves in a mask as true" do
    bytes = Array.new(201) { |at| [255, 0, 2][at % 3] }
    mask = OpenCL::NDArray.zeros(201, type: :bool).tap { |flags| flags.buffer.write(bytes) }
    falses, trues = (0...201).partition { |at| bytes[at].zero? }
    expect([mask.sum, mask[(-1..) % -1].sum, (mask & true).sum, mask.eq(true).sum]).to all(eq(134))
    expect([OpenCL::NDArray.arange(201)[mask].to_a, mask.argsort.to_a]).to eq([trues, falses + trues])
  end

  it "assigns Ruby's numbers exactly, and its booleans as 0 and 1" do
    a = array([0, 0, 0], type: :ulong)
    a[..1] = [(2**63) + 1, 5]
    a[2..] = [true]
    a[a.eq(4)] = []
    expect(a.to_a).to eq([(2**63) + 1, 5, 1])
  end

  it "takes a mask beside other indices, to read and to write" do
    cube = OpenCL::NDArray.arange(12).reshape(2, 3, 2)
    mask = cube[true, true, 0] > 7
    expect([cube[mask, 1].to_a, cube[1, cube[0] < 2].to_a, cube[true, [[true, false]] * 3].shape]).to eq([[9, 11], [6, 7], [2, 3]])
    cube[mask, 1] = [-1, -2]
    cube[true, [true, false, false]] = 0
    expect(cube.to_a).to eq([[[0, 0], [2, 3], [4, 5]], [[0, 0], [8, -1], [10, -2]]])
  end

  it "writes only the elements that a mask chooses" do
    flags = OpenCL::NDArray.zeros(4, type: :bool)
    flags.buffer.write([7, 0, 9, 0])
    flags[[false, true, false, false]] = true
    expect(flags.buffer.to_a).to eq([7, 1, 9, 0])
  end

  it "drops a value's leading axes of one" do
    row = OpenCL::NDArray.zeros(3)
    row[true] = OpenCL::NDArray.ones(1, 1, 3)
    row[0] = array([[5]], type: :float)
    row[row < 2] = array([[[2, 3]]], type: :float)
    expect(row.to_a).to eq([5, 2, 3])
    expect { row[true] = OpenCL::NDArray.ones(2, 3) }.to raise_error(ArgumentError, /\[2, 3\] to shape \[3\]/)
  end

  it "refuses a write through any view of a frozen array, however old the view" do
    base = array([[1, 2], [3, 4]])
    views = [base[0], base.transpose, base.flatten[1..]]
    views << base.freeze.reshape(4)
    views.each { |view| expect { view[view > 1] = 0 }.to raise_error(FrozenError) }
    expect { views.first.fill(0) }.to raise_error(FrozenError, /view of a frozen/)
    expect([base.dup.fill(0).sum, base.sum, array([1]).tap { |it| it[0..].freeze }.fill(2).item]).to eq([0, 10, 2])
  end

  it "checks unknown indices in the launch that uses them, and not again until they change" do
    values = array([10, 20, 30])
    indices = array([2, -3], type: :short)
    expect([launches { values.take(indices) }, launches { values.take(indices) }]).to eq([1, 0])
    expect { values[..1].take(indices) }.to raise_error(IndexError, /index -3 .* size 2/)
    indices[0] = 3
    expect { values.take(indices) }.to raise_error(IndexError, /index 3 /)
    expect { values.take(array([(2**64) - 1])) }.to raise_error(IndexError, /index 18446744073709551615 /)
    expect { OpenCL::NDArray.zeros(0, 2).take(indices, axis: 1) }.to raise_error(IndexError, /index -3 /)
  end

  it "assigns where a mask is true" do
    a = array([[1, 2], [3, 4]])
    a[a > 3] = 0
    a[a > 1] = [20, 30]
    expect([a.to_a, a[[false, true]].to_a]).to eq([[[1, 20], [30, 0]], [[30, 0]]])
  end
end
