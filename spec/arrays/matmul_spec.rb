# frozen_string_literal: true

RSpec.describe "matmul" do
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

  # Between them these take every class of tile, on a GPU of any size, and both ways of packing on a CPU.
  {
    "square" => [[1540, 72], [72, 1284]], "odd" => [[1301, 67], [67, 1159]], "middling" => [[700, 40], [40, 640]],
    "wide" => [[16, 100], [100, 20_000]], "tall" => [[20_001, 100], [100, 10]], "deep" => [[40, 9001], [9001, 24]],
    "stacked" => [[3, 1, 70, 300], [2, 300, 36]], "many small" => [[500, 3, 3], [500, 3, 3]]
  }.each do |name, shapes|
    it "multiplies #{name} matrices, whichever is transposed, and takes in what follows", unless: simulator? do
      left, right = shapes.map.with_index { |shape, seed| (OpenCL::NDArray.random(shape, seed:) * 7).floor.eval }
      flipped = ->(it) { [*0...(it.ndim - 2), -1, -2].then { |order| it.transpose(order).dup.eval.transpose(order) } }
      expected = (left.expand_dims(-1) * right.expand_dims(-3)).sum(axis: -2).eval
      results = [left.matmul(right), flipped[left].matmul(flipped[right]), (left.matmul(flipped[right]) * 2) - expected]
      expect(results).to all(eq(expected))
      expect(expected[*[-1] * expected.ndim]).to eq(left[*[-1] * (left.ndim - 1)].dot(right[*[-1] * (right.ndim - 2), true, -1]))
    end
  end

  describe "by CLBlast", unless: simulator? do
    before { needs Processes::CLBLAST }

    it "runs only when asked for, and shows in a profile" do
      matrix = array([[1, 2], [3, 4]], type: :float)
      own, theirs = [nil, :clblast].map { |engine| OpenCL.profile { matrix.matmul(matrix, engine:).to_a } }
      expect([own.value, theirs.value]).to all(eq([[7, 10], [15, 22]]))
      expect([own["clblast"], theirs["clblast"].calls]).to eq([nil, 1])
    end

    it "refuses sizes past its indices, before it takes any memory" do
      column, row = [[65_536, 1], [1, 32_832]].map { |shape| OpenCL::NDArray.ones(1).broadcast_to(shape) }
      expect { column.matmul(row, engine: :clblast) }.to raise_error(RangeError, /32-bit/)
      expect { OpenCL::BLAS.multiply(*Array.new(3) { floats(1) }, sizes: [65_536, 1, 32_832]) }.to raise_error(RangeError, /32-bit/)
    end
  end
end
