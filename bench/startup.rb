# frozen_string_literal: true

# Loading the gem, and building, each in a new process.

require_relative "harness"

def timed_ruby(setup, work, env = {})
  script = "#{setup}; clock = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }; start = clock[]; #{work}; " \
           "print clock[] - start"
  Float(IO.popen(env, [*Bench::RUBY, "-e", script], &:read))
end

# A source that no cache has seen.
def new_source = "#{Bench::SOURCE}kernel void unique(global uint *out) { out[0] = #{rand(2**32)}u; }\n"

def build(source, isolate: true, setup: "")
  timed_ruby("require 'opencl_rb'; OpenCL.context; #{setup}",
             "OpenCL.build(#{source.inspect}, isolate: #{isolate}).kernels")
end

ENV["OPENCL_RB_CACHE_DIR"] = "#{Bench::SCRATCH}/cache"
Bench.heading("Start-up")
import = "import time; start = time.perf_counter(); import pyopencl; print(time.perf_counter() - start)"
Bench.compare("require", -> { timed_ruby("nil", "require 'opencl_rb'") },
              { "import pyopencl" => -> { Float(IO.popen([Bench::PYTHON, "-c", import], &:read)) } }, rounds: 5)

Bench.compare("a process's first build", -> { build(new_source) },
              { "in process" => -> { build(new_source, isolate: false) } }, rounds: 5)
after = lambda { |isolate|
  -> { build(new_source, isolate:, setup: "OpenCL.build(#{new_source.inspect}, isolate: #{isolate})") }
}
Bench.compare("its next first build", after[true], { "in process" => after[false] }, rounds: 21)

known = new_source
peers = { "PyOpenCL" => -> { Bench.python(source: known).then { |peer| peer[:build].call.tap { peer.close } } },
          "a first build" => -> { build(new_source, isolate: false) } }
# conda-forge's build of Intel's runtime does not load beside the older libstdc++ that Python brings in.
peers.delete("PyOpenCL") if OpenCL.device.cpu? && OpenCL.device.platform.vendor.start_with?("Intel")
Bench.compare("a later process's build", -> { build(known) }, peers, rounds: 21)
