# frozen_string_literal: true

# One side of bench/bounds.rb. With a kernel's name it gets one result and exits; otherwise it answers each request with
# the seconds that a launch takes.

require "opencl_rb"

$stdout.sync = true
program = OpenCL.build_file("#{__dir__}/kernels.cl", define: { NUMBER: ARGV.fetch(1, 0) })
# Neighbouring items gather from one small part, so that memory hides none of the checks.
arguments = Hash.new do |known, size|
  at = OpenCL.buffer(:int, Array.new(size) { |index| index ^ 5 })
  known[size] = [OpenCL.buffer(:float, size:), OpenCL.buffer(:float, size:), at]
end
unless ARGV.empty?
  program[ARGV.first].call(*arguments[1024], 1024, global: 1024)
  exit arguments[1024].first.to_a.size == 1024
end

def seconds_each(launches)
  OpenCL.finish
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  launches.each { |launch| yield(*launch) }
  OpenCL.finish
  (Process.clock_gettime(Process::CLOCK_MONOTONIC) - start) / launches.size
end

# PoCL compiles a kernel again for each size of group that it chooses, so there are few ranges. With them go outputs
# of many sizes, and no pair comes twice.
outputs = Hash.new { |known, size| known[size] = Array.new(8) { |more| OpenCL.buffer(:float, size: size + more) } }
inputs = (1..).lazy
$stdin.each_line do |request|
  kind, name, size = request.split
  size = Integer(size)
  kernel = program[name]
  y, x, at = arguments[size]
  count = size > 1 << 16 ? 32 : 2048
  launches = Array.new(count) { [y, x, size] }
  unless kind == "same"
    fresh = Array.new(count / 32) { OpenCL.buffer(:float, size: size + inputs.next) }
    launches = fresh.product(outputs[size], (0..3).map { |less| size - (64 * less) }).map { |it| it.values_at(1, 0, 2) }
  end
  seconds = seconds_each(launches) do |output, input, global|
    kernel.call(output, input, at, global, global:)
    output[0] if kind == "reading"
  end
  fresh&.each(&:release)
  puts seconds
end
