# frozen_string_literal: true

# Counts each byte value in a file of any size: ruby histogram.rb FILE

require "opencl_rb"

abort "usage: #{$PROGRAM_NAME} FILE" if ARGV.empty?

kernel = OpenCL.build(<<~CL)[:count_bytes]
  kernel void count_bytes(global const uchar *bytes, uint size, global uint *counts, local uint *tally) {
    for (uint value = get_local_id(0); value < 256; value += get_local_size(0)) tally[value] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < size; i += get_global_size(0)) atomic_inc(&tally[bytes[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint value = get_local_id(0); value < 256; value += get_local_size(0)) atomic_add(&counts[value], tally[value]);
  }
CL

totals = Array.new(256, 0)
counts = OpenCL.buffer(:uint, size: 256)
items = OpenCL.context.device.max_compute_units * 4 * 64
File.open(ARGV[0], "rb") do |file|
  while (piece = file.read(64 << 20))
    OpenCL.buffer(:uchar, bytes: piece) do |bytes|
      kernel.call(bytes, bytes.size, counts.fill(0), OpenCL.local(:uint, 256), global: items, local: 64)
    end
    totals = totals.zip(counts.to_a).map(&:sum)
  end
end
totals.each_with_index { |count, value| puts "#{value} #{count}" if count.positive? }
