# frozen_string_literal: true

RSpec.describe "what a driver would die of" do
  describe "private memory", unless: simulator? do
    def hoarder(ints, parameters = "")
      <<~CL
        kernel void hoard(global int *out, int n#{parameters}) {
          int kept[#{ints}];
          for (int i = 0; i < n; i++) kept[i] = i;
          barrier(CLK_LOCAL_MEM_FENCE);
          out[get_global_id(0)] = kept[get_global_id(0) % n];
        }
      CL
    end

    it "fits the group that the driver is left to choose" do
      expect(ruby(<<~RUBY).lines).to eq(["[511, 511]"] * 3)
        hoard = OpenCL.build(#{hoarder(512).inspect})[:hoard]
        out = OpenCL.buffer(:int, size: 65_536)
        [-> { hoard.call(out, 512, global: 65_536) }, -> { hoard.enqueue(out, 512, global: 65_536) },
         -> { OpenCL.record { hoard.call(out, 512, global: 65_536) }.call }].each do |launch|
          p Array.new(2) { out.fill(0) && launch.call.then { out[65_535] } }
        end
      RUBY
    end

    it "fits that group too where it cannot be measured", if: pocl? do
      expect(ruby(<<~RUBY).lines).to eq(["511"] * 4)
        built = OpenCL.build(source = #{hoarder(512).inspect})
        [OpenCL.build(source, isolate: false), OpenCL.load_program(built.dump(source: false)),
         OpenCL.build_binary(built.binaries), OpenCL::Program.from_raw_handle(built.raw_handle)].each do |program|
          out = OpenCL.buffer(:int, size: 65_536)
          program[:hoard].call(out, OpenCL.scalar(:int, 512), global: 65_536)
          p out[65_535]
        end
      RUBY
    end

    it "fits a Thread's or a Fiber's stack, where a group runs there", if: pocl? do
      expect(ruby(<<~RUBY, env: { "POCL_DEVICES" => "basic" }).lines).to eq(["[63, 63]", "[4095, 4095]"])
        out = OpenCL.buffer(:int, size: 65_536)
        { 64 => #{hoarder(64).inspect}, 4096 => #{hoarder(4096).inspect} }.each do |count, source|
          launch = proc { OpenCL.build(source)[:hoard].call(out.fill(0), count, global: 65_536).then { out[65_535] } }
          p [Thread.new(&launch).value, Fiber.new(&launch).resume]
        end
      RUBY
    end

    it "is measured beside any kind of parameter, and refuses a group or an item that is too large", if: pocl? do
      source = "typedef struct { int a; float b; } Pair;\n#{hoarder(4096, ", local int *l, image2d_t i, sampler_t s, Pair p, float4 v")}"
      result = ruby(<<~RUBY)
        out = OpenCL.buffer(:int, size: 4096)
        more = [OpenCL.local(:int, 1), OpenCL.image(:r, :float, size: [1, 1]), OpenCL.sampler,
                OpenCL.struct("Pair", a: :int, b: :float).new(a: 1, b: 2), [1, 2, 3, 4]]
        hoard = OpenCL.build(#{source.inspect})[:hoard]
        attempt { hoard.call(out, 4096, *more, global: 4096, local: 4096) }
        hoard.call(out, 4096, *more, global: 4096, local: 16)
        p out[4095]
        attempt { OpenCL.build(#{hoarder(1 << 25).inspect})[:hoard].call(out, 1 << 25, global: 1) }
      RUBY
      expect(result.lines).to match([/ArgumentError: hoard: local: .* overflows this driver's stack.* at most \d+/, "4095",
                                     /ArgumentError: hoard: a work-item's private memory overflows/])
    end

    it "gives a value or an error for an item far larger than any stack" do
      expect(ruby(<<~RUBY).out).to match(/\A(\[0\]|(OpenCL::\w+|Argument)Error: .*)\n\z/m)
        out = OpenCL.buffer(:int, size: 1)
        attempt { p out.tap { OpenCL.build(#{hoarder(1 << 25).inspect})[:hoard].call(out, 1 << 25, global: 1) }.to_a }
      RUBY
    end
  end

  it "runs or refuses kernels with the names of built-in functions, and very long names" do
    result = ruby(<<~RUBY)
      [*%w[step dot min], "k" * 252, "k" * 253, "k" * 2000].each do |name|
        attempt do
          program = OpenCL.build("kernel void \#{name}(global int *out) { out[0] = 1; }")
          program[name].call(out = OpenCL.buffer(:int, size: 1), global: 1)
          p [program.kernel_names == [name], out[0]]
        rescue OpenCL::BuildError, OpenCL::UnsupportedError => e
          p e.class
        end
      end
    RUBY
    expect(result.lines).to all(match(/\A(\[true, 1\]|OpenCL::\w+Error)\z/)).and have_attributes(size: 6)
    expect(result.lines.first(4)).to all(eq("[true, 1]")) if pocl?
  end

  describe "on the system's PoCL", :own_driver do
    let(:failing_linker) { folder_of({ "ld" => "#!/bin/sh\nexit 1\n" }).tap { |folder| File.chmod(0o755, "#{folder}/ld") } }

    it "raises for a linker that fails, and works once it is mended" do
      result = ruby(<<~RUBY, env: { **Processes::SYSTEM_POCL, **empty_cache, "COMPILER_PATH" => failing_linker })
        attempt { OpenCL.array([1, 2]).sum }
        ENV.delete("COMPILER_PATH")
        p OpenCL.array([1, 2]).sum
      RUBY
      expect(result.out).to match(/\AOpenCL::CompilerCrashError: .* cannot link kernels.*^3\n\z/m)
    end

    it "has the doctor run a kernel before it calls a device usable" do
      { { **Processes::SYSTEM_POCL, "COMPILER_PATH" => failing_linker } => /cannot run a kernel.*binutils/m,
        layer(:dying_launches) => /cannot run a kernel: it crashes/ }.each do |env, message|
        expect(cli("doctor", env:)).to have_attributes(out: message, status: have_attributes(exitstatus: 1))
      end
    end

    it "raises for memory that the system would refuse at its first touch" do
      result = ruby(<<~RUBY, env: Processes::SYSTEM_POCL)
        OpenCL.array([1, 2]).sum
        limit = File.read("/proc/self/status")[/VmSize:\\s+(\\d+)/, 1].to_i * 1024 + (512 << 20)
        # From outside, since qemu ignores a process's own limit.
        system("prlimit", "--pid", Process.pid.to_s, "--as=\#{limit}", exception: true)
        size = 1 << 30
        attempt { OpenCL.buffer(:uchar, size:)[0] }
        attempt { OpenCL.buffer(:uchar, size:, pooled: true)[0] }
        attempt { OpenCL.svm(:uchar, size:)[0] }
        attempt { OpenCL.pinned(:uchar, size:)[0] }
        attempt { OpenCL.image(:rgba, :float, size: [8192, 8192]) }
        p OpenCL.array([1, 2]).sum
      RUBY
      expect(result.lines).to match([*[/\AOpenCL::AllocationError/] * 5, "3"])
    end
  end

  it "has the doctor name the variable without which Rusticl shows no device", if: rusticl? do
    expect(cli("doctor", env: { "RUSTICL_ENABLE" => nil }))
      .to have_attributes(out: /RUSTICL_ENABLE names, and that is not set.*export RUSTICL_ENABLE=/m, status: have_attributes(exitstatus: 1))
  end

  it "works under the oclgrind command", :own_driver do
    needs "oclgrind"
    script = script_file("p OpenCL.devices.map(&:name), OpenCL.buffer(:int, size: 1).tap { kernels[:put].call(_1, 7, global: 1) }.to_a")
    result = run("oclgrind", *Processes::RUBY, script, env: { **Processes::SYSTEM_POCL, **empty_cache })
    expect(succeeding(result).lines).to eq(['["Oclgrind Simulator"]', "[7]"])
  end
end
