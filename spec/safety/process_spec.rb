# frozen_string_literal: true

RSpec.describe "the process around OpenCL" do
  it "raises ForkError in a child, whose GC and exit leave the parent alone", :posix do
    result = ruby(<<~RUBY)
      out = OpenCL.buffer(:int, [1])
      add = kernels[:add]
      garbage = Array.new(20) { OpenCL.buffer(:int, [1], pooled: true) }
      Process.wait(fork do
        [-> { out.to_a }, -> { add.call(out, 1, global: 1) }, -> { OpenCL.devices }, -> { OpenCL.build("") }].each { |use| attempt(&use) }
        p OpenCL.available?, out
        garbage.clear
        OpenCL.context.release
        GC.start
        exit 3
      end)
      add.call(out, 1, global: 1)
      p $?.exitstatus, out.to_a, OpenCL.build("", cache: false).kernel_names
    RUBY
    expect(result.lines).to match([*[/\AOpenCL::ForkError: .*fork before/] * 4, "false", /of the parent process/, "3", "[2]", "[]"])
  end

  it "works in children forked before its first use", :posix do
    expect(ruby("Array.new(2) { |n| fork { print OpenCL.buffer(:int, size: 1, fill: 4)[0] } }; Process.waitall").out).to eq("44")
  end

  it "keeps Ruby's signal handlers and SystemStackError" do
    signals = %w[USR1 USR2 TERM HUP] & Signal.list.keys
    result = ruby(<<~RUBY)
      received = Queue.new
      #{signals}.each { |name| trap(name) { received << name } }
      OpenCL.build("kernel void k(global int *o) { o[0] = 1 / o[0]; }", cache: false, isolate: false)[:k].call(OpenCL.buffer(:int, [0]), global: 1) if #{pocl?}
      kernels[:put].enqueue(OpenCL.buffer(:int, [0]), 1, global: 1).wait
      puts #{signals}.map { |name| Process.kill(name, Process.pid) && received.pop }.join(" ")
      nested = (1..1_000_000).inject([]) { |inner, _| [inner] }
      # Under Wine, Ruby alone does not survive an overflow of the machine's stack.
      def overflow(nested) = Gem.win_platform? ? overflow(nested) : nested.hash
      attempt { overflow(nested) }
      Thread.new { attempt { overflow(nested) } }.join
    RUBY
    expect(result.lines).to match([signals.join(" "), /SystemStackError/, /SystemStackError/])
  end

  it "obeys Ctrl-C in a wait, and exits with its status while a kernel runs for ever" do
    result = run(*Processes::RUBY, script_file(<<~RUBY), timeout: 60)
      flag = OpenCL.buffer(:int, [0, 0])
      kernels[:endless].call(flag, global: 1)
      attempt { Thread.new { sleep 0.5; ctrl_c } && flag.to_a }
      attempt { Thread.new { sleep 0.5; ctrl_c } && loop { kernels[:endless].call(flag, global: 1) } }
      flag.release
      Thread.new { OpenCL.finish }
      sleep 0.1
      exit 7
    RUBY
    expect(result).to have_attributes(lines: [/Interrupt/, /Interrupt/], err: "", status: have_attributes(exitstatus: 7))
  end

  it "goes on answering after releases and a build under a running kernel", unless: simulator? do
    result = ruby(<<~RUBY, timeout: 60)
      spare = [OpenCL.buffer(:int, size: 1 << 20), OpenCL.pinned(:int, size: 4), OpenCL.build("kernel void k(int a) {}")]
      spare << OpenCL.svm(:int, [1]) if OpenCL.device.supports?(:svm)
      event = kernels[:endless].enqueue(OpenCL.buffer(:int, [0, 0]), global: 1)
      attempt { event.wait(timeout: 0.2) }
      spare.each(&:release)
      GC.start
      sleep 0.2
      p event.complete?, OpenCL.buffer(:int, size: 4).size
      begin
        OpenCL.build("kernel void k(int b#{rand(2**30)}) {}", isolate: false, timeout: 2)
      rescue OpenCL::TimeoutError
        # NVIDIA builds only once the kernel has ended.
      end
      attempt { OpenCL.finish(timeout: 0.1) }
    RUBY
    expect(result.lines).to match([/TimeoutError/, "false", "4", /TimeoutError/])
  end

  it "releases every handle of a GPU that is never left idle", :own_driver do
    result = ruby(<<~RUBY, env: layer(:pocl_is_gpu, :named_nvidia, :ledger))
      state = OpenCL.buffer(:uint, [3])
      2000.times { OpenCL.buffer(:uint, size: 1) { |scratch| kernels[:busy].call(scratch.copy_to(state), 100_000, global: 1) } }
      p state[0].odd?
    RUBY
    expect(result).to have_attributes(out: "true\n", err: /ledger: acquired (\d{4,}), released \1, surplus 0/)
  end

  it "exits cleanly with live objects and a launch that is still compiling" do
    result = ruby(<<~RUBY)
      $kept = [OpenCL.pinned(:int, size: 4), OpenCL.command_queue, OpenCL.buffer(:int, [0])]
      OpenCL.build("kernel void k(global int *o) { o[0] = #{rand(2**30)}; }")[:k].enqueue($kept.last, global: 1).on_complete { sleep }
      $kept.last.read_async
    RUBY
    expect(result.err).to eq("")
  end

  it "never raises in the GC when releases fail", :own_driver do
    result = ruby("30.times { kernels[:put].enqueue(OpenCL.buffer(:int, [0]), 1, global: 1).wait }; GC.start; OpenCL.context.release; " \
                  "p :alive", env: layer(:failing_releases))
    expect(result).to have_attributes(out: ":alive\n", err: "")
  end

  it "collects and tries again before it raises AllocationError", :own_driver do
    result = ruby(<<~RUBY, env: { **Processes::SYSTEM_POCL, "POCL_MEMORY_LIMIT" => "1" })
      allocate = ->(pooled) { OpenCL.buffer(:uchar, size: 200 << 20, fill: nil, pooled:) }
      kept = []
      attempt { 10.times { kept << allocate[true] } }
      3.times { GC.start }
      kept.clear
      p Array.new(12) { allocate[false].size }.size
    RUBY
    expect(result.lines).to match([/AllocationError: cannot allocate \d+ bytes: \d+ of .* are in use/, "12"])
  end

  it "treats a GPU as one: staged and relayed transfers, and arrays' large teams", :own_driver do
    result = ruby(<<~RUBY, env: layer(:pocl_is_gpu))
      bytes = Random.bytes(40 << 20)
      buffer = OpenCL.buffer(:uchar, size: bytes.size, fill: nil)
      p buffer.read_async(after: buffer.write_async(bytes)).value == bytes, buffer.read == bytes
      numbers = OpenCL::NDArray.arange(100_003)
      p [numbers.sum, numbers.cumsum[-1]].uniq
    RUBY
    expect(result.lines).to eq(["true", "true", "[5000250003]"])
  end

  it "raises in a Ractor" do
    expect(ruby(<<~RUBY).out).to match(/\ARactor::(Unsafe|Isolation)Error\n\z/)
      Warning[:experimental] = false
      OpenCL.context
      ractor = Ractor.new { begin; OpenCL.buffer(:int, [1]); rescue => e; e.class.name; end }
      puts ractor.respond_to?(:value) ? ractor.value : ractor.take
    RUBY
  end

  it "touches no driver on require, and refuses to share its module with opencl_ruby_ffi" do
    is_loaded = 'File.read("/proc/self/maps").include?("libOpenCL")'
    module_handle = 'Fiddle::Function.new(Fiddle.dlopen("kernel32")["GetModuleHandleA"], [Fiddle::TYPE_VOIDP], Fiddle::TYPE_VOIDP)'
    is_loaded = %(!#{module_handle}.call("OpenCL.dll").null?) if Processes::WINDOWS
    expect(ruby(%(require "fiddle"; p #{is_loaded}, OpenCL.context && #{is_loaded})).lines).to eq(%w[false true])
    expect(run(*Processes::RUBY, "-e", 'module OpenCL; def self.clGetPlatformIDs; end; end; require "opencl_rb"').err)
      .to match(/opencl_ruby_ffi.*LoadError/)
  end
end
