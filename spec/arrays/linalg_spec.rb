# frozen_string_literal: true

RSpec.describe OpenCL::Linalg do
  let(:linalg) { described_class }

  # Identities are checked by plain Ruby, on each matrix's rows.
  def matrices(array) = array.reshape(-1, *array.shape.last(2)).to_a

  def times(*factors) = factors.inject { |left, right| left.map { |row| right.transpose.map { |it| row.zip(it).sum { |a, b| a * b } } } }

  def adjoint(rows) = rows.transpose.map { |row| row.map(&:conj) }

  def diagonal(values, rows = values.size, columns = rows) = Array.new(rows) { |i| Array.new(columns) { |j| i == j ? values[i] : 0 } }

  def gap(one, other) = one.flatten.zip(other.flatten).map { |a, b| (a - b).abs }.max

  def unitary_gap(rows) = gap(times(adjoint(rows), rows), diagonal([1] * rows.first.size))

  def determinant(rows)
    return rows[0][0] if rows.size == 1

    rows[0].each_with_index.sum { |top, at| top * ((-1)**at) * determinant(rows.drop(1).map { _1[0...at] + _1[(at + 1)..] }) }
  end

  { "the host" => [2], "the device" => [17] }.to_a.product([:float, doubles? ? :cdouble : :cfloat]) do |(place, stack), type|
    context "with #{type} on #{place}" do
      let(:tolerance) { 300 * epsilon(type) }

      define_method(:sample) { |*sides| OpenCL::NDArray.normal(*stack, *sides, type:, seed: Properties::SEED + sides.sum) }

      it "solves, and finds determinants" do
        a = sample(4, 4) + (OpenCL::NDArray.eye(4).roll(1, axis: 0) * 5)
        b = sample(4, 3)
        profile = OpenCL.profile { [linalg.solve(a, b), linalg.inv(a)] }
        expect(profile["solve"]&.calls).to eq(place == "the device" ? 2 : nil)
        [a, b, *profile.value].map { matrices(_1) }.transpose.each do |left, right, solution, inverse|
          expect([gap(times(left, solution), right), gap(times(left, inverse), diagonal([1] * 4))]).to all(be < tolerance)
        end
        expected = matrices(a).map { determinant(_1) }
        signs, logarithms = linalg.slogdet(a).map(&:to_a)
        expect([linalg.det(a), array(signs.zip(logarithms).map { |sign, it| sign * Math.exp(it) })].map { relative_error(_1, expected) })
          .to all(be < tolerance)
      end

      it "factors Hermitian matrices, from their lower triangles" do
        a = sample(5, 9).then { _1.matmul(_1.matrix_transpose.conj) / 9 }.eval
        lower = a.tril + OpenCL::NDArray.full([5, 5], Float::NAN).triu(1)
        values, vectors = linalg.eigh(lower)
        [matrices(a), matrices(linalg.cholesky(lower)), values.to_a, matrices(vectors)].transpose.each do |whole, root, own, basis|
          expect([gap(times(root, adjoint(root)), whole), gap(times(basis, diagonal(own), adjoint(basis)), whole), unitary_gap(basis)])
            .to all(be < tolerance)
          expect([own, root[0].drop(1)]).to eq([own.sort, [0] * 4])
        end
      end

      it "finds QR and the SVD, of tall and wide matrices, and of ones with a low rank" do
        low = sample(5, 1) * sample(1, 3)
        low[0] = 0
        [[sample(5, 3), false], [low, true], [sample(3, 5), true]].each do |a, is_complete|
          q, r = linalg.qr(a, mode: is_complete ? :complete : :reduced)
          u, values, v = linalg.svd(a, full_matrices: is_complete)
          [*[a, q, r, u, v].map { matrices(_1) }, values.to_a].transpose.each do |whole, basis, upper, left, right, own|
            rebuilt = times(left, diagonal(own, left.first.size, right.size), right)
            expect([gap(times(basis, upper), whole), gap(rebuilt, whole), *[basis, left, adjoint(right)].map { unitary_gap(_1) }])
              .to all(be < tolerance)
            expect([own, upper.last.first(2)]).to eq([own.sort.reverse, [0, 0]])
          end
        end
      end

      it "says which matrix is singular, or otherwise unfit" do
        a = (OpenCL::NDArray.eye(4, type:) + OpenCL::NDArray.zeros(*stack, 1, 1)).eval
        a[1] = OpenCL::NDArray.arange(16).reshape(4, 4) / 10.0
        expect { linalg.inv(a) }.to raise_error(OpenCL::SingularMatrixError, /matrix \[1\] of the stack is singular/)
        expect { linalg.cholesky(a) }.to raise_error(OpenCL::LinalgError, /\[1\] of the stack is not positive definite/)
        a[1] = OpenCL::NDArray.eye(4) * array([1e-20, 1, 1e20, 1])
        expect(linalg.inv(a)[1, 0, 0].real).to be_within(1e14).of(1e20)
        a[0, 3, 0] = Float::NAN
        expect { linalg.eigh(a) }.to raise_error(OpenCL::LinalgError, /\[0\] of the stack holds NaN/)
      end
    end
  end

  it "factors a larger matrix, and lets other threads run meanwhile", unless: simulator? do
    a = OpenCL::NDArray.normal(400, 400, type: real, seed: 3).eval
    u, values, v = linalg.svd(a)
    expect(linalg.norm((u * values).matmul(v) - a) / linalg.norm(a)).to be < 50 * epsilon(real)
    waiting = Thread.new { loop { linalg.svd(a) } }
    eventually { waiting.status == "sleep" }
    expect(waiting.kill.join(10)).to be(waiting)
  end

  it "raises for every singular matrix of small integers" do
    for_all(40) do |random|
      side = random.choose(2, 3, 6, 30)
      left, right = [[side, side - 1], [side - 1, side]].map { |shape| nest(Array.new(shape.inject(:*)) { random.range(-5, 5) }, shape) }
      singular = array(times(left, right), type: random.choose(:float, real))
      expect { linalg.solve(singular, array([1] * side, type: :float)) }.to raise_error(OpenCL::SingularMatrixError, /\Athe matrix/)
    end
  end

  it "solves a system of many panels, which threads share", unless: simulator? do
    matrix = OpenCL::NDArray.randint(-4..4, 333, 333, seed: 1).cast(real)
    wanted = OpenCL::NDArray.randint(-4..4, 333, 2, seed: 2).cast(real)
    expect((linalg.solve(matrix, matrix.matmul(wanted)) - wanted).abs.max).to be < 1e-6
    sign, logarithm = linalg.slogdet(matrix)
    expect(logarithm).to be_within(1e-2).of(linalg.svdvals(matrix).log.sum)
    expect([linalg.slogdet(matrix.t).first, linalg.slogdet(matrix.roll(1, axis: 0) * -1).first]).to eq([sign, -sign])
    matrix[200] = matrix[7] - matrix[300]
    expect { linalg.inv(matrix) }.to raise_error(OpenCL::SingularMatrixError)
  end

  it "fits least squares, and finds ranks and pseudo-inverses" do
    solution, residuals, rank, = linalg.lstsq([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
    expect([*solution.to_a, *residuals.to_a, rank]).to match_values([0.5, 2.5, 1.5, 2]).within(1e-5)
    expect(linalg.pinv([[1, 2], [2, 4], [0, 0]])).to match_values([[0.04, 0.08, 0], [0.08, 0.16, 0]]).within(1e-6)
    expect(linalg.matrix_rank([[1, 2], [2, 4]])).to eq(1)
  end

  it "drops the singular values below a tolerance, which cannot be negative or NaN" do
    matrix = [[8, 0], [0, 1]]
    expect([0, 0.1, 0.2].map { |rtol| linalg.matrix_rank(matrix, rtol:) }).to eq([2, 2, 1])
    expect(linalg.pinv(matrix, rtol: 0.2)).to match_values([[0.125, 0], [0, 0]]).within(1e-6)
    [-1, Float::NAN, 1i].product(%i[pinv matrix_rank]).each do |rtol, name|
      expect { linalg.public_send(name, matrix, rtol:) }.to raise_error(ArgumentError, /rtol: must be zero or more/)
    end
  end

  it "has the norms, without overflow" do
    matrix = array([[3, -4], [0, 12]], type: :float)
    norms = [nil, :fro, 1, -1, Float::INFINITY, -Float::INFINITY].map { |ord| linalg.norm(matrix, ord:) }
    expect(norms).to match_values([13, 13, 16, 3, 12, 7]).within(1e-5)
    expect([linalg.norm(matrix, ord: 2) * linalg.norm(matrix, ord: -2), linalg.norm(matrix, ord: :nuc)**2])
      .to match_values([36, 169 + 72]).within(1e-3)
    expect([0, 1, 3].map { |ord| linalg.vector_norm(matrix, ord:, axis: 1)[0] }).to match_values([2, 7, Math.cbrt(91)]).within(1e-5)
    expect([1e30, 1e-30].map { |scale| linalg.norm(matrix * scale) / scale }).to all(be_within(1e-5).of(13))
  end

  it "has the products" do
    cube = OpenCL::NDArray.arange(8).reshape(2, 2, 2)
    results = [linalg.cross([1, 2, 3], [4, 5, 6]), linalg.outer([1, 2], [3, 4]), linalg.matrix_power([[1, 1], [1, 0]], 10),
               linalg.matrix_power([[2, 0], [0, 4]], -1), linalg.tensordot(cube, cube[0]), linalg.trace(cube),
               linalg.tensordot(cube, [1, -1], axes: [0, 0])]
    expect(results.map(&:to_a))
      .to eq([[-3, 6, -3], [[3, 4], [6, 8]], [[89, 55], [55, 34]], [[0.5, 0], [0, 0.25]], [14, 38], [3, 11], [[-4] * 2] * 2])
    expect(linalg.vecdot([1i, 2], [1i, 3])).to eq(7)
  end

  it "takes matrices without elements, and refuses shapes that do not fit" do
    none = OpenCL::NDArray.zeros(0, 0)
    expect([linalg.det(none), linalg.inv(none).shape, linalg.svd(OpenCL::NDArray.zeros(2, 0)).first.to_a, linalg.norm(none)])
      .to eq([1, [0, 0], [[1, 0], [0, 1]], 0])
    [-> { linalg.inv([[1, 2]]) }, -> { linalg.det([1]) }, -> { linalg.solve([[1]], [1, 2]) }, -> { linalg.cross([1], [2]) },
     -> { linalg.norm([[1]], ord: 3) }, -> { linalg.tensordot([1], [1, 2], axes: 1) }]
      .each { |call| expect(&call).to raise_error(ArgumentError) }
    expect { linalg.svd(OpenCL::NDArray.ones(1).broadcast_to(10**7, 1)) }.to raise_error(OpenCL::AllocationError)
  end
end
