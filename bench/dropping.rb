# frozen_string_literal: true

# The peak of memory when buffers are left to the GC.

require_relative "harness"

puts "\n2,000 buffers of 64 MiB, filled and dropped on #{OpenCL.device.name}"
peak = 0
2000.times do
  OpenCL.buffer(:uchar, size: 64 << 20, fill: 1)
  peak = [peak, OpenCL.context.memory_usage[:allocated] >> 20].max
end
OpenCL.finish
puts format("peak of the process: %.0f MiB; of buffers not yet collected: %d MiB", Bench.memory("VmHWM"), peak)
