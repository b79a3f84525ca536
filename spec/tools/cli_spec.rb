# frozen_string_literal: true

RSpec.describe "the opencl_rb command" do
  let(:device) { OpenCL.device.name }

  it "lists platforms and devices" do
    expect(succeeding(cli("info", "--all")).out).to include(OpenCL.device.platform.name, "#{device} (default)", "max_work_group_size: ")
  end

  it "explains its usage" do
    expect(succeeding(cli("--help")).out).to include("doctor", "console")
    expect(cli("docter")).to have_attributes(err: /Did you mean\?  "doctor"/, status: have_attributes(exitstatus: 2))
  end

  it "builds a file to a dump, or prints its diagnostics" do
    folder = folder_of({ "a.cl" => answering("VALUE") })
    expect(succeeding(cli("build", "a.cl", "-D", "VALUE=3", "-o", "a.dump", chdir: folder)).out).to eq("answer(global int *out)\n")
    expect(answer_of(OpenCL.load_program(File.binread("#{folder}/a.dump")))).to eq(3)
    expect(cli("build", "a.cl", chdir: folder))
      .to have_attributes(err: /a\.cl:1:48: error: .*VALUE/, status: have_attributes(exitstatus: 1))
  end

  it "measures the machine" do
    expect(succeeding(cli("bench", "--size", "1")).out).to match(%r{launch +[\d.]+ us.*read to a String +[\d.]+ GB/s}m)
  end

  describe "check", :own_driver do
    before { needs Processes::OCLGRIND }

    def check(size, items)
      path = "#{folder_of({ "user.rb" => <<~RUBY })}/user.rb"
        require "opencl_rb"
        kernel = OpenCL.build(<<~CL)[:careless]
          kernel void careless(global int *out, global int *last) {
            out[get_global_id(0)] = 1;
            last[0] = get_global_id(0);
          }
        CL
        warn "", "the script's own words"
        kernel.call(OpenCL.buffer(:int, size: #{size}), OpenCL.buffer(:int, size: 1), global: #{items})
      RUBY
      cli("check", path)
    end

    it "reports bad accesses and races by kernel and line" do
      result = check(1, 3)
      expect(result.out).to match(/user.rb:4: out-of-bounds write of size 4 in global memory in kernel careless \(2 times\)\n +out\[/)
        .and match(/user.rb:5: write-write data race in global memory in kernel careless/)
      expect([result.status.exitstatus, result.err]).to eq([1, "\nthe script's own words\n"])
    end

    it "passes a rotation, and reports each place of a kernel with very many races once" do
      result = cli("check", "#{folder_of({ "user.rb" => <<~RUBY })}/user.rb", timeout: 60)
        require "opencl_rb"
        program = OpenCL.build(<<~CL)
          kernel void rotated(global uint *x, uint n) { x[0] = x[0] << n | x[0] >> (32 - n); }
          kernel void racing(global uint *x) { x[0] = get_global_id(0); x[get_global_id(0) + 1] = 1; }
        CL
        program[:racing].call(OpenCL.buffer(:uint, size: 50_000), global: 50_000)
        p OpenCL.buffer(:uint, [0x8000_0001]).tap { |x| program[:rotated].call(x, 4, global: 1) }.to_a
      RUBY
      expect(result.lines.grep_v(/\A /)).to match(["[24]", /user.rb:4: out-of-bounds write/, /user.rb:4: write-write data race/,
                                                   /2 problems/])
    end

    it "reports a race between two lines once, whichever came first" do
      result = cli("check", "#{folder_of({ "user.rb" => <<~RUBY })}/user.rb")
        require "opencl_rb"
        OpenCL.build(<<~CL)[:crossed].call(OpenCL.buffer(:int, size: 2), global: 2, local: 2)
          kernel void crossed(global int *x) {
            x[get_global_id(0)] = 1;
            x[1 - get_global_id(0)] = 2;
          }
        CL
      RUBY
      expect(result.lines.grep_v(/\A /)).to match([/user.rb:4: write-write data race .* with .*user.rb:5 \(2 times\)/, /1 problem /])
    end

    it "passes a sound script" do
      expect(succeeding(check(1, 1)).out).to include("no bad access or data race found")
    end
  end

  it "stops gdb in a kernel, at its source line", unless: simulator? || gpu? do
    skip "qemu cannot trace a process" if Processes::UNDER_QEMU
    needs "gdb"
    folder = folder_of({ "user.rb" => <<~RUBY })
      require "opencl_rb"
      OpenCL.build(<<~CL)[:scale].call(OpenCL.buffer(:int, [1]), 21, global: 1)
        kernel void scale(global int *values, int factor) {
          values[get_global_id(0)] *= factor;
        }
      CL
    RUBY
    result = cli("debug", "user.rb", "--kernel", "scale", "--batch", chdir: folder)
    expect(result.out).to match(/scale \(.*\) at .*user.rb:[34]\n[34]\s+(kernel void scale|values\[)/)
    # PoCL 7 keeps no variables.
    next if pocl? && OpenCL.device.driver_version.to_i >= 7

    expect(result.out).to match(/factor=21\) at .*user.rb:4\n4\s+values\[get_global_id\(0\)\] \*= factor;/).and include("factor = 21")
  end
end
