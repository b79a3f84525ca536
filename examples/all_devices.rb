# frozen_string_literal: true

# Splits one job across every device of every platform: ruby all_devices.rb [LIMIT]
# It counts the primes below LIMIT.

require "opencl_rb"

SOURCE = <<~CL
  kernel void count_primes(global uint *count) {
    uint number = get_global_id(0);
    for (uint divisor = 2; divisor * divisor <= number; divisor++)
      if (number % divisor == 0) return;
    if (number > 1) atomic_inc(count);
  }
CL
limit = Integer(ARGV[0] || 1_000_000)

# A context spans the devices of one platform; each device gets a queue.
workers = OpenCL.devices.group_by(&:platform).values.flat_map do |devices|
  context = OpenCL::Context.new(devices)
  kernel = context.build(SOURCE)[:count_primes]
  devices.map { |device| [kernel, context.command_queue(device), context.buffer(:uint, size: 1)] }
end

bounds = (0..workers.size).map { |index| limit * index / workers.size }
reads = workers.zip(bounds.each_cons(2)).map do |(kernel, queue, count), (first, past)|
  kernel.call(count, global: past - first, offset: first, queue:)
  count.read_async(queue:)
end
OpenCL.wait(reads, timeout: Float(ENV.fetch("TIMEOUT", 600)))

workers.zip(reads) { |(_, queue), read| puts "#{queue.device.name}: #{read.to_a.first}" }
puts "#{reads.sum { |read| read.to_a.first }} primes below #{limit}, on #{workers.size} devices"
