# frozen_string_literal: true

# Whole array programs beside CuPy, PyTorch, torch.compile and JAX on a GPU, or NumPy and JAX on a CPU.
#   ruby bench/programs.rb [--chart FILE.svg] [--alone] [--profile] [NAME...]

require "optparse"
require_relative "harness"
%w[chart ours peer].each { |part| require_relative "programs/#{part}" }

options = {}
OptionParser.new { |parser| ["--chart FILE", "--alone", "--profile"].each { parser.on(_1) } }.parse!(into: options)
shrink = OpenCL.device.gpu? ? 1 : 8
names = shrink == 1 ? %w[CuPy PyTorch torch.compile JAX] : %w[NumPy JAX]
peers = options[:alone] ? [] : names.map { |name| Bench::ProgramPeer.new(name, shrink) }

# Each turn takes the steps that fill 50 ms at the last turn's pace, so the wait at its end does not count.
# On a CPU, the idle threads of whoever went before first stop spinning.
measurement = lambda do |&timer|
  count = 2
  turn = -> { timer[count].tap { |pace| count = (0.05 / pace).ceil.clamp(2, 4000) } }
  3.times { turn.call }
  -> { sleep(shrink == 1 ? 0 : 0.15).then { turn.call } }
end
Bench.heading("Whole programs")

rows = (ARGV.empty? ? Bench::Programs::NAMES : ARGV).to_h do |name|
  step = Bench::Programs.new(shrink).public_send(name)
  samples = step.call.map { |result| Bench::ProgramPeer.samples(result) }
  peers.map { |peer| Thread.new { peer.prepare(name, samples) } }.each(&:join)
  GC.start
  OpenCL.context.trim

  own = measurement.call { |count| Bench.ours(count) { step.call }.call }
  others = peers.to_h { |peer| [peer.name, measurement.call { |count| peer.ask(:time, count) }] }
  times = Bench.compare(name, own, others, rounds: 7)
  peak = [OpenCL.context.memory_usage[:allocated], peers.find { |peer| peer.name == "CuPy" }&.ask(:memory)]
  puts(OpenCL.profile { 10.times { step.call } }) if options[:profile]
  [name, { ratios: times.drop(1).map { |time| time / times.first }, peak: }]
end

unless peers.empty?
  best = rows.map { |name, row| [name, *row[:ratios].zip(names).min] }
  mean = Bench.geometric_mean(best.map { |row| row[1] })
  lowest = best.min_by(2) { |row| row[1] }.map { |name, ratio| "#{name} (#{ratio.round(2)}x)" }.join(" and ")
  puts format("\nGeometric mean: %<mean>.2fx the best peer of each; the lowest are %<lowest>s", mean:, lowest:)
  names.each_with_index do |name, at|
    puts format("  %<mean>.2fx %<name>s", name:, mean: Bench.geometric_mean(rows.values.map { |row| row[:ratios][at] }))
  end
  title = "Speed beside the fastest of #{names.join(", ")}, on #{OpenCL.device.name}"
  File.write(options[:chart], Bench::Chart.new(title, [*best, ["geometric mean", mean, ""]]).to_svg) if options[:chart]
end

if shrink == 1
  puts "\nPeak device memory in MiB, ours and CuPy's"
  peaks = rows.transform_values { |row| row[:peak].compact.map { |bytes| bytes.fdiv(2**20).round(1) } }
  peaks["highest"] = peaks.values.transpose.map(&:max)
  peaks.each { |name, peak| puts "  #{name.ljust(12)} #{peak.join(" / ")}" }
end
