# frozen_string_literal: true

# Moving data to the device and back, and the memory that it takes.

require_relative "harness"

BYTES = 256 << 20
Bench.heading("Transfers")

# First, since memory that other work has freed would hide the growth.
string = "\1" * BYTES
OpenCL::Context.open do |context|
  fresh = context.buffer(:uchar, size: BYTES, fill: 1).tap { context.finish }
  puts format("memory beyond the result: %.0f MiB", Bench.growth { fresh.write(string).read } - (BYTES >> 20))
end

floats = Array.new(1_000_000) { |index| index * 0.37 }
Bench.compare("a million Floats, there and back", Bench.ours { OpenCL.buffer(:float, floats, &:to_a) },
              { "pack and unpack" => -> { Bench.seconds { floats.pack("f*").unpack("f*") } } }, rounds: 21)

python = Bench.python
c = Bench.c
buffer = OpenCL.buffer(:uchar, size: BYTES)
pinned = OpenCL.pinned(:uchar, string)
Bench.compare("write a 256 MiB String", Bench.ours { buffer.write(string) }, { "PyOpenCL" => python[:write] },
              bytes: BYTES)
# `clear` frees the String at once, as Python does its array.
Bench.compare("read to a new String", Bench.ours { buffer.read.clear }, { "PyOpenCL" => python[:read] }, bytes: BYTES)
Bench.compare("write from pinned memory", Bench.ours { buffer.write(pinned) }, { "C" => c[:pinned_write] },
              bytes: BYTES)
Bench.compare("read to pinned memory", Bench.ours { buffer.read(into: pinned) }, { "C" => c[:pinned_read] },
              bytes: BYTES)
