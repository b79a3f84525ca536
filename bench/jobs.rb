# frozen_string_literal: true

# Fourier transforms, scattering, linear algebra, files and a sentence encoder, beside CuPy on a GPU, or NumPy and
# PyTorch on a CPU. MODEL names the folder of all-MiniLM-L6-v2, without which the encoder is left out.
#   ruby bench/jobs.rb [--profile] [NAME...]

require_relative "harness"
require_relative "../examples/semantic_search/encoder"
require_relative "jobs/ours"

shows_profile = ARGV.delete("--profile")
is_gpu = OpenCL.device.gpu?
variables = { **Bench::KEEP_MEMORY, "OPENBLAS_CORETYPE" => nil, "OPENBLAS_L2_SIZE" => nil, "LD_PRELOAD" => nil }
peer = Bench::Peer.new(Bench::PYTHON, "#{__dir__}/jobs/peers.py", is_gpu ? "cupy" : "numpy", Bench::SCRATCH, variables:)
Bench.heading("Whole jobs")

(ARGV.empty? ? Bench::Jobs.names(is_gpu) : ARGV).each do |name|
  inputs, step = Bench::Jobs.public_send(name)
  OpenCL::NDArray.save("#{Bench::SCRATCH}/job.npz", **inputs, ours: step.call)
  difference, *errors = peer[:prepare, name].call, *(%i[our_error their_error].map { peer[_1].call } if name[/fft/])
  abort "#{name}: the results differ by #{difference}" unless difference <= (name[/half/] ? 2e-3 : 1e-4)

  repeats = (0.1 / Bench.ours(2) { step.call }.call).ceil.clamp(1, 200)
  # On a CPU, the idle threads of whoever went before first stop spinning.
  own, other = [Bench.ours(repeats) { step.call }, peer[:time, repeats]].map { |turn| -> { sleep(0.2) && turn.call } }
  Bench.compare(name, own, { Bench::Jobs.peer_of(name, is_gpu) => other }, rounds: 7)
  puts format("  differs by %.1e#{"; the error is %.1e, and NumPy's %.1e" if errors.any?}", difference, *errors)
  puts format("  host memory grew by %.0f MiB", Bench::Jobs.growth_in_loading) if name == "load"
  puts(OpenCL.profile { 3.times { step.call } }) if shows_profile
end
