# frozen_string_literal: true

RSpec.describe "the kernels of an expression" do
  def random(*shape) = OpenCL::NDArray.random(shape, seed: shape.sum)

  def softmax(values) = (values - values.max(axis: 1, keepdims: true)).exp.then { |it| it / it.sum(axis: 1, keepdims: true) }

  def kernels_in(*arrays) = OpenCL::NDArray.explain(*arrays).to_i

  it "are one for a softmax, which reads its input once" do
    x = random(40, 200)
    soft = softmax(x)
    expect(soft.explain).to start_with("1 kernel\n1. reduce: max, -, exp, sum, /\n   reads 32000 bytes, writes 32000;")
    expect([launches { soft.eval }, soft.explain]).to eq([1, "0 kernels\n"])
    expect(soft).to match_values(x.to_a.map { |row| row.map { Math.exp(_1) }.then { |all| all.map { _1 / all.sum } } }).within(1e-6)
  end

  it "never store the distances that an argmin searches" do
    points = random(300, 1, 5)
    centres = random(1, 7, 5)
    nearest = (points - centres).square.sum(axis: 2).argmin(axis: 1)
    expect(nearest.explain).to match(/\A1 kernel.* writes 2400;/m)
    distance = ->(point, centre) { point.zip(centre).sum { |a, b| (a - b)**2 } }
    expect(nearest.to_a).to eq(points.to_a.map { |(point)| centres.to_a.first.each_with_index.min_by { |it, _| distance[point, it] }.last })
  end

  {
    "a product and what follows it" => [1, -> { (random(130, 40).matmul(random(40, 70)) + random(70)).maximum(0) }],
    "a normalization" => [1, -> { random(500, 64).then { |x| (x - x.mean(axis: 1, keepdims: true)) / x.stddev(axis: 1, keepdims: true) } }],
    "a short scan between other work" => [1, -> { (random(500, 64) - 0.5).cumsum(axis: 1).exp.max(axis: 1) }],
    "rows that are taken and summed" => [1, -> { random(50, 8).take([[1, 2, 3]] * 20, axis: 0).sum(axis: 1) }],
    "the differences of lazy work" => [1, -> { (random(999) * 2).then { |it| it[1..] - it[..-2] } }],
    "a product of lazy work" => [2, -> { random(130, 40).exp.matmul(random(40, 70)) }]
  }.each do |what, (count, expression)|
    it "are #{count} for #{what}" do
      result = instance_exec(&expression)
      expect([kernels_in(result), launches { result.eval }]).to eq([count] * 2)
    end
  end

  it "compute equal subexpressions once, and what several results share" do
    x = random(64)
    expect(((x * 2).exp + (x * 2).exp).explain.lines[1]).to eq("1. map: *, exp, +\n")
    results = [x.exp + 1, x.exp * x]
    expect(OpenCL::NDArray.explain(*results).scan("exp").size).to eq(1)
    expect([launches { OpenCL::NDArray.eval(*results) }, results.map(&:lazy?), launches { x.minmax }]).to eq([1, [false, false], 1])
  end

  it "store a product that a later result wants too, from the loop's second round on" do
    left = random(70, 40)
    right = random(40, 36)
    products = Array.new(3) do
      product = left.matmul(right)
      OpenCL.profile { [product.tanh.eval, (product > 10).eval] }["matmul"].calls
    end
    expect(products).to eq([2, 1, 1])
  end

  # Each takes a class of kernel that only much work pays for.
  it "give the same values in the classes for large arrays", unless: simulator? do
    whole = ->(*shape) { (random(*shape) * 9).floor.eval }
    picture = whole[601, 599, 3]
    grid = whole[130, 8200]
    points = whole[10_001, 1, 16]
    centres = whole[1, 9, 16]
    programs = [
      [picture, ->(it) { (it * [1, 2, 3]).sum(axis: 2) }], [grid, ->(it) { it[true, 2..] - it[true, ..-3] }], [grid, ->(it) { it * 2 }],
      [points, ->(it) { (it - centres).square.sum(axis: 2).argmin(axis: 1) }], [whole[20_000, 256], ->(it) { it.cumsum(axis: 1) }]
    ]
    programs.each do |input, program|
      result = program[input].eval
      [0..3, -3..].each { |rows| expect(result[rows].to_a).to eq(program[input[rows].dup].to_a) }
    end
  end
end
