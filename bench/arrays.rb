# frozen_string_literal: true

# NDArray beside PyOpenCL with its pool, and CuPy on a GPU or NumPy on a CPU.

require_relative "harness"

python = Bench.python(variables: Bench::KEEP_MEMORY)
operands = ->(size) { Array.new(3) { |seed| OpenCL::NDArray.random(size, seed:) } }
expression = ->(a, b, c) { ((((a * a) + (b * b)).sqrt * 0.5) + c).eval }
compare = lambda do |title, size, repeats, peers, more = {}, &work|
  requests = peers.transform_values { |request| python[*request, size, repeats] }
  Bench.compare(title, Bench.ours(repeats, &work), { **requests, **more }, rounds: 7)
  puts(OpenCL.profile { 10.times(&work) }) if ARGV.include?("--profile")
end
Bench.heading("Arrays")

unless OpenCL.device.gpu?
  large = operands[2**24]
  peers = { "PyOpenCL" => %i[pyopencl expression], "NumPy" => %i[numpy expression] }
  compare.call("the expression, 2^24", 2**24, 10, peers) { expression[*large] }
  exit
end

SIZE = 2**26
large = operands[SIZE]
small = operands[1000]
a = large.first
square = a.reshape(8192, 8192)
matrix = a[0...(2**24)].reshape(4096, 4096).dup
keys = OpenCL::NDArray.random(SIZE, type: :uint, seed: 0)
# Two copies move as many bytes as the expression does.
copies = Bench.ours(100) { 2.times { large[1].buffer.copy_to(large[2].buffer) } }

peers = { "PyOpenCL" => %i[pyopencl expression], "CuPy fused" => %i[cupy fused] }
compare.call("the expression", SIZE, 100, peers, { "device copy" => copies }) { expression[*large] }
compare.call("the expression, 1,000 elements", 1000, 5000, { "CuPy" => %i[cupy expression] }) { expression[*small] }
compare.call("sum, to a number", SIZE, 100, { "CuPy" => %i[cupy sum] }) { a.sum }
compare.call("sum, left on the device", SIZE, 100, { "CuPy" => %i[cupy sum_on_device] }) { a.sum(keepdims: true).eval }
compare.call("8192^2 sum, axis 0", SIZE, 100, { "CuPy" => %i[cupy sum0] }) { square.sum(axis: 0).eval }
compare.call("8192^2 sum, axis 1", SIZE, 100, { "CuPy" => %i[cupy sum1] }) { square.sum(axis: 1).eval }
compare.call("cumsum", SIZE, 100, { "PyOpenCL" => %i[pyopencl cumsum] }) { a.cumsum.eval }
compare.call("sort of uint", SIZE, 10, { "PyOpenCL" => %i[pyopencl sort], "CuPy" => %i[cupy sort] }) { keys.sort }
peers = { "CuPy" => %i[cupy random], "CuPy's Generator" => %i[cupy generator] }
compare.call("uniform random", SIZE, 100, peers) { |seed| OpenCL::NDArray.random(SIZE, seed:) }
compare.call("8192^2 transpose", SIZE, 100, { "CuPy" => %i[cupy transpose] }) { square.transpose.dup }
compare.call("4096^2 matmul", 2**24, 10, { "CuPy" => %i[cupy matmul] }) { matrix.matmul(matrix).eval }
