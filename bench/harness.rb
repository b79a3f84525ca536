# frozen_string_literal: true

$LOAD_PATH.unshift(File.expand_path("../lib", __dir__))
require "fileutils"
require "opencl_rb"
require "rbconfig"
require "tmpdir"

# Times the gem and its peers turn by turn, and prints medians and their ratio.
module Bench
  SOURCE = File.read("#{__dir__}/kernels.cl")
  PYTHON = ENV.fetch("PYTHON", "python3")
  RUBY = [RbConfig.ruby, "-I#{File.expand_path("../lib", __dir__)}"].freeze
  # Freed memory stays in a peer's process, so that its temporaries are touched already, as the pool's are.
  KEEP_MEMORY = { "MALLOC_MMAP_MAX_" => "0", "MALLOC_TRIM_THRESHOLD_" => (2**40).to_s }.freeze
  SCRATCH = Dir.mktmpdir("opencl_rb-bench")
  at_exit { FileUtils.rm_rf(SCRATCH) }

  # A peer program, which answers each request with the seconds that it took.
  class Peer
    def initialize(*command, source: SOURCE, variables: {})
      # PyOpenCL's wheel brings a loader of its own, which knows neither layers nor every driver.
      @pipe = IO.popen({ "LD_PRELOAD" => "libOpenCL.so.1", "PYTHONWARNINGS" => "ignore", **variables },
                       [*command, OpenCL.device.name, source], "r+")
    end

    def [](*request)
      -> { Float(@pipe.tap { |pipe| pipe.puts(request.join(" ")) }.gets || abort("a peer failed at #{request}")) }
    end

    def close = @pipe.close
  end

  module_function

  def python(**keywords) = Peer.new(PYTHON, "#{__dir__}/peer.py", **keywords)

  def c = Peer.new(compile("#{__dir__}/peer.c", "peer", "-lOpenCL"))

  def compile(path, name, *flags)
    "#{SCRATCH}/#{name}".tap { |out| system("gcc", "-O2", path, "-o", out, *flags, exception: true) }
  end

  # With --free, runs the script anew on a driver whose launch does nothing.
  def start_again_if_free
    return unless ARGV.delete("--free")

    layer = compile("#{__dir__}/../spec/support/native/layer.c", "layer.so", "-shared", "-fPIC")
    exit system({ "OPENCL_LAYERS" => layer, "LAYER_FAULTS" => "free_launches" }, RbConfig.ruby, $PROGRAM_NAME, *ARGV)
  end

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def seconds
    start = now
    yield
    now - start
  end

  # A measurement of the block, with the device's work finished.
  def ours(repeats = 1, &) = -> { seconds { repeats.times(&) && OpenCL.finish } / repeats }

  def median(values) = values.sort[values.size / 2]

  def geometric_mean(values) = Math.exp(values.sum { |value| Math.log(value) } / values.size)

  # @param peers [Hash{String => Proc}] each gives seconds
  # @return [Array<Float>] our seconds, and theirs
  def compare(title, own, peers, rounds: 9, per: 1, bytes: nil)
    samples = Array.new(rounds + 1) { [own, *peers.values].map(&:call) }
    times = samples.drop(1).transpose.map { |series| median(series) / per }
    show = ->(time) { bytes ? format("%.1f GB/s", bytes / time / 1e9) : duration(time) }
    others = peers.keys.zip(times.drop(1)).map do |name, time|
      "#{name} #{show[time]} (#{format("%.2f", time / times.first)}x)"
    end
    puts "#{title.ljust(38)} #{show[times.first].rjust(10)}   #{others.join(", ")}"
    times
  end

  def duration(time)
    return format("%.1f ms", time * 1e3) if time >= 0.01

    format("%.#{time < 1e-5 ? 2 : 0}f us", time * 1e6)
  end

  def heading(topic) = puts("\n#{topic} on #{OpenCL.device.name}, Ruby #{RUBY_VERSION}. (Nx): we are N times as fast.")

  # In MiB: "VmHWM" is the peak, "VmRSS" the present.
  def memory(field) = File.read("/proc/self/status")[/#{field}:\s+(\d+)/, 1].to_i / 1024.0

  def growth
    GC.start
    File.write("/proc/self/clear_refs", "5")
    before = memory("VmRSS")
    yield
    memory("VmHWM") - before
  end
end
$stdout.sync = true
