# frozen_string_literal: true

# Each whole program's first step in a new process, with empty caches and with warm ones, beside JAX's first.

require_relative "harness"
%w[ours peer].each { |part| require_relative "programs/#{part}" }

# It has the kernels of "heat", so its step is no first one.
names = Bench::Programs::NAMES - ["heat_small"]
shrink = OpenCL.device.gpu? ? 1 : 8
if ARGV == ["--child"]
  names.each do |name|
    step = Bench::Programs.new(shrink).public_send(name)
    OpenCL.finish
    puts Bench.ours { step.call }.call
  end
  exit
end

caches = %w[OPENCL_RB_CACHE_DIR POCL_CACHE_DIR CUDA_CACHE_PATH].to_h { |name| [name, "#{Bench::SCRATCH}/#{name}"] }
cold, warm = Array.new(2) { IO.popen(caches, [*Bench::RUBY, __FILE__, "--child"], &:readlines).map { Float(_1) } }
jax = Bench::ProgramPeer.new("JAX", shrink)
theirs = names.map { |name| jax.ask(:prepare, name).fetch("first") }

Bench.heading("First steps")
columns = [cold, warm, theirs]
means = ["geometric mean", *columns.map { |column| Bench.geometric_mean(column) }]
[*names.zip(*columns), means].each do |name, *own, other|
  cells = %w[empty warm].zip(own).map { |kind, time| "#{kind} #{Bench.duration(time)} (#{(other / time).round(2)}x)" }
  puts "#{name.ljust(16)} #{cells.map { |cell| cell.ljust(28) }.join} JAX #{Bench.duration(other)}"
end
