# frozen_string_literal: true

# Kernels in Ruby, with their checks on, beside the same in C without any. Names choose among the kernels.
# With --free, only the launches, on a driver whose launch does nothing.

require_relative "harness"
require_relative "ruby_kernels/blocks"

Bench.start_again_if_free

NDArray = OpenCL::NDArray
BY_HAND = File.read("#{__dir__}/ruby_kernels/by_hand.cl")
IS_GPU = OpenCL.device.gpu?
CAN_ROUND = OpenCL.device.single_fp_config.to_s.include?("correctly")
ROUNDS_CORRECTLY = ("-cl-fp32-correctly-rounded-divide-sqrt" if CAN_ROUND)

def random(*shape) = NDArray.random(*shape, seed: shape.sum)

def integers(count, limit, type) = (random(count) * limit).cast(type).eval

def sparse_matrix(rows)
  starts = (integers(rows + 1, 17, :int) + 8).cumsum(exclusive: true).cast(:int)
  count = starts[-1]
  # Each row's columns lie near it, as in a mesh.
  columns = ((NDArray.arange(count) / 16) + integers(count, 2048, :int)) % rows
  [starts, columns, random(count), random(rows), NDArray.zeros(rows)].map(&:buffer)
end

# Each gives the block's arguments, those of the C, the range, and which of the block's is the result.
CASES = {
  saxpy: lambda do |n = (1 << (IS_GPU ? 26 : 22))|
    x, y = Array.new(2) { random(n).buffer }
    [[0.5, x, y], [0.5, x, y, n], { global: n }, 2]
  end,
  mandelbrot: lambda do |side = (IS_GPU ? 4096 : 384)|
    out = NDArray.zeros(side, side, type: :int)
    [[out, 3.0 / side, 256], [out.buffer, side, 3.0 / side, 256], { global: [side, side] }, 0]
  end,
  stencil: lambda do |side = (IS_GPU ? 8192 : 2048)|
    grids = [random(side, side), NDArray.zeros(side, side)]
    [grids, [*grids.map(&:buffer), side, side], { global: [side, side] }, 1]
  end,
  nbody: lambda do |n = (IS_GPU ? 65_536 : 2048)|
    both = [random(n, 4), NDArray.zeros(n, 4)].map { _1.buffer.as(:float4) }
    [[*both, 0.01], [*both, n, 0.01], { global: n, local: 128 }, 1]
  end,
  product: lambda do |n = (IS_GPU ? 2048 : 320)|
    matrices = [random(n, n), random(n, n) - 0.5, NDArray.zeros(n, n)]
    [matrices, [*matrices.map(&:buffer), n], { global: [n, n], local: [16, 16] }, 2]
  end,
  histogram: lambda do |n = (1 << (IS_GPU ? 28 : 21))|
    both = [integers(n, 256, :uchar), NDArray.zeros(256, type: :int)].map(&:buffer)
    [both, [*both, n], { global: 256 * (IS_GPU ? 2048 : 512), local: 256 }, 1]
  end,
  sparse: ->(rows = 1 << (IS_GPU ? 22 : 18)) { sparse_matrix(rows).then { [_1, _1, { global: rows }, 4] } }
}.freeze

def ruby_kernel(name, **keywords) = OpenCL.kernel(name:, real: :float, **keywords, &RubyKernels::BLOCKS[name])

def by_hand(options = nil, source: BY_HAND, **define) = OpenCL.build(source, define:, options:, checked: false)

def result_of(launch, memory)
  array = memory.is_a?(NDArray) ? memory : NDArray.from_buffer(memory)
  array.fill(0) && launch.call
  array.cast(:float).flatten.eval
end

def check(name, launches, memory)
  first, *others = launches.map { |launch| result_of(launch, memory) }
  errors = others.map { |other| (other - first).abs.sum / first.abs.sum }
  abort "#{name}: the results differ by #{errors}" unless errors.first < 1e-6 && errors.max < 0.01
end

def ratios_of(name, programs)
  ours, theirs, range, result = CASES.fetch(name).call
  exact, fast = [false, true].map { ruby_kernel(name, fast_math: _1) }.map { |own| -> { own.call(*ours, **range) } }
  launches = [exact, *programs.map { |program| -> { program[name].call(*theirs, **range) } }, fast]
  check(name, launches, ours[result])
  own, *peers, own_fast = medians(launches)
  [own / peers.first, own / peers.min, own_fast / peers.min].tap do |row|
    puts format("%-11s %9s %18.2f %25.2f %22.2f", name, Bench.duration(own), *row)
  end
end

def medians(launches)
  samples = Array.new(IS_GPU ? 15 : 41) { launches.map { |launch| Bench.ours(IS_GPU ? 10 : 2) { launch.call }.call } }
  samples.transpose.map { |series| Bench.median(series) }
end

def kernels
  programs = [by_hand(ROUNDS_CORRECTLY, EXACT: 1), by_hand, by_hand("-cl-fast-relaxed-math")]
  puts "\nKernels in Ruby on #{OpenCL.device.name}. Each ratio is our time over C's."
  puts "#{" " * 24}beside C that rounds alike   beside the fastest C   fast_math beside that"
  ratios = (ARGV.empty? ? CASES.keys : ARGV.map(&:to_sym)).map { |name| ratios_of(name, programs) }
  puts format("%-21s %18.2f %25.2f %22.2f", "geometric mean", *ratios.transpose.map { Bench.geometric_mean(_1) })
end

# Each Proc makes two launches, with other buffers, so that none finds its arguments set.
def saxpy_launches(x1, x2, y1, y2)
  own = ruby_kernel(:saxpy)
  peer = OpenCL.build(BY_HAND)[:saxpy]
  scale = 2.0
  capturing = OpenCL.kernel { |x, y| y[global_id] += scale * x[global_id] }
  pairs = { "saxpy" => 64, "with a new range each time" => 32 }.transform_values do |global|
    [proc { own.call(1.0, x1, y1, global: 64) || own.call(2.0, x2, y2, global:) },
     proc { peer.call(1.0, x1, y1, 64, global: 64) || peer.call(2.0, x2, y2, 64, global:) }]
  end
  captured = proc { capturing.call(x1, y1, global: 64) || capturing.call(x2, y2, global: 64) }
  pairs.merge("with a captured number" => [captured, pairs["saxpy"].last])
end

def launches(count = 10_000)
  x1, x2, y1, y2 = Array.new(4) { OpenCL.buffer(:float, [0] * 64) }
  starts, columns = [[*0..64], [*0...64]].map { OpenCL.buffer(:int, _1) }
  sparse = [ruby_kernel(:sparse), OpenCL.build(BY_HAND)[:sparse]].map do |kernel|
    proc do
      kernel.call(starts, columns, x1, x1, y1, global: 64)
      kernel.call(starts, columns, x2, x2, y2, global: 64)
    end
  end
  Bench.heading(ENV["OPENCL_LAYERS"] ? "Launches that do nothing" : "Launches")
  saxpy_launches(x1, x2, y1, y2).merge("sparse, whose checks report" => sparse).each do |title, pair|
    own, peer = pair.map { Bench.ours(count / 2, &_1) }
    Bench.compare(title, own, { "C kernel" => peer }, rounds: 21, per: 2)
  end
end

# A constant that no cache has seen makes each build a first one.
def translation
  Bench.heading("Translation, beside the first build of its C")
  { saxpy: 64, nbody: 128, product: 16, sparse: 64 }.each do |name, size|
    ours, _, range = CASES[name].call(size)
    source = nil
    translate = -> { Bench.seconds { source = ruby_kernel(name).to_source(*ours, **range) } }
    unique = -> { "kernel void unique(global uint *out) { *out = #{rand(2**32)}u; }" }
    build = -> { Bench.seconds { OpenCL.build(source + unique.call) } }
    Bench.compare(name.name, translate, { "build" => build }, rounds: 5)
  end
end

ENV["OPENCL_RB_CACHE_DIR"] = "#{Bench::SCRATCH}/cache"
kernels unless ENV["OPENCL_LAYERS"]
launches if ARGV.empty?
translation if ARGV.empty? && !ENV["OPENCL_LAYERS"]
