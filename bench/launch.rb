# frozen_string_literal: true

# The cost of a checked launch. With --free, on a driver whose launch does nothing.

require_relative "harness"

Bench.start_again_if_free

LAUNCHES = 20_000
kernel = OpenCL.build(Bench::SOURCE)[:axpy]
x1, x2, y1, y2 = Array.new(4) { OpenCL.buffer(:float, size: 64) }
# Every argument changes from call to call, so that none can be skipped.
pair = proc do
  kernel.call(1.0, x1, y1, 64, global: 64)
  kernel.call(2.0, x2, y2, 63, global: 64)
end
c = Bench.c

Bench.heading(ENV["OPENCL_LAYERS"] ? "Launches that do nothing" : "Launches")
Bench.compare("call, 4 arguments", Bench.ours { (LAUNCHES / 2).times(&pair) },
              { "C" => c[:launches], "PyOpenCL" => Bench.python[:launches] }, per: LAUNCHES)
exit if ENV["OPENCL_LAYERS"]

steps = OpenCL.record { 50.times(&pair) }
Bench.compare("replay of 100 launches, each", Bench.ours { (LAUNCHES / 100).times { steps.call } },
              { "C" => c[:launches] }, per: LAUNCHES)
sizes = Array.new(10) { 50_000.times(&pair) && Bench.memory("VmRSS") }
puts format("a million launches: %.1f MiB after the first 100,000, %.1f MiB at the end", sizes.first, sizes.last)
