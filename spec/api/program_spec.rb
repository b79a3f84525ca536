# frozen_string_literal: true

RSpec.describe OpenCL::Program do
  it "gives each kernel once, and lists the names for an unknown one" do
    program = Kernels.program
    expect(program["saxpy"]).to be(program[:saxpy])
    expect(program.kernels.map(&:name)).to match_array(program.kernel_names).and include("put")
    expect { program[:saxpi] }.to raise_error(KeyError, /no kernel named "saxpi"; the program has .*saxpy.*Did you mean\?  "saxpy"/m)
  end

  it "builds an empty source" do
    expect(OpenCL.build("").kernel_names).to eq([])
  end

  it "runs a kernel without parameters, and still checks the others" do
    source = "kernel void idle(void) {}\n#{answering(3)}"
    [OpenCL.build(source), OpenCL.link([OpenCL.compile(source)])].each do |program|
      expect([program[:idle].enqueue(global: 1).wait.status, answer_of(program)]).to eq([:complete, 3])
      expect { program[:answer].call(floats(0), global: 1) }.to raise_error(TypeError, /global int \*out/)
    end
  end

  it "passes define values intact" do
    defines = { TEXT: '"a  \"b\" \\\\ é // c"', SUM: "1 +\n 2", "TWICE(x)" => "(2 * (x))", NEGATIVE: -3, REAL: 0.25, YES: true, TYPE: :int,
                EMPTY: nil }
    program = OpenCL.build(answering("EMPTY (TYPE)(sizeof(TEXT) * 1000 + TWICE(SUM) * 100 - NEGATIVE * 10 + REAL * 4 + YES + FLAG)"),
                           define: defines, options: %(-cl-mad-enable -D "FLAG=(1 + 1)"))
    expect(answer_of(program)).to eq(17_634)
  end

  it "refuses malformed input at once, by name" do
    {
      { options: "-D" } => /-D needs a value/, { options: "-I -w" } => /-I needs a value/, { options: "fast" } => /"fast" is not a flag/,
      { options: "-w\0" } => /options: holds a NUL/, { options: '-D "A' } => /unclosed quote/,
      { define: { "1x" => 1 } } => /"1x" is not a macro/,
      { define: { A: "\0" } } => /value of A holds a NUL/, { include: "/no/such" } => %r{/no/such is not a folder},
      { inclde: "." } => /Did you mean\?  :include/
    }.each { |keywords, message| expect { OpenCL.build("", **keywords) }.to raise_error(ArgumentError, message) }
    expect { OpenCL.build("a\0") }.to raise_error(ArgumentError, /source holds a NUL/)
    expect { Kernels.program["a\0"] }.to raise_error(ArgumentError, /NUL/)
    expect { OpenCL.build(" " * ((64 << 20) + 1)) }.to raise_error(ArgumentError, /64 MiB at most/)
  end

  it "builds from its binaries" do
    binaries = OpenCL.build(answering(7)).binaries
    expect(binaries).to match(OpenCL.device => have_attributes(encoding: Encoding::BINARY, empty?: false))
    expect([binaries, binaries.values.first].map { |binary| answer_of(OpenCL.build_binary(binary)) }).to eq([7, 7])
  end

  it "builds a long expression from a Thread and a Fiber" do
    source = ->(first) { "kernel void answer(global int *out) { int x = out[0] + #{first}; out[0] = #{(["x"] * 3000).join(" + ")}; }" }
    expect(answer_of(Thread.new { OpenCL.build(source[1], isolate: false) }.value)).to eq(3000)
    expect(answer_of(Fiber.new { OpenCL.build(source[2]) }.resume)).to eq(6000)
  end

  describe "compiled in parts", requires: :linking do
    let(:main) { OpenCL.compile(%(#include "twice.h"\n#{answering("twice(21)")}), headers: { "twice.h" => "int twice(int);" }) }
    let(:twice) { OpenCL.compile("int twice(int x) { return 2 * x; }") }

    it "links parts and libraries, with signatures, and dumps the result" do
      program = OpenCL.link([main, OpenCL.link([twice], library: true)])
      expect([answer_of(program), answer_of(OpenCL.load_program(program.dump))]).to eq([42, 42])
      expect { program[:answer].call(floats(0), global: 1) }.to raise_error(TypeError)
      expect(answer_of(OpenCL.link([main, OpenCL.load_program(twice.dump)]))).to eq(42)
    end

    it "raises for a failed link, and for misuse" do
      expect { OpenCL.link([main]) }.to raise_error(OpenCL::BuildError, /failed to link/)
      expect { main[:answer] }.to raise_error(KeyError, /link it first/)
      expect { OpenCL.link([Kernels.program]) }.to raise_error(ArgumentError, /not finished programs/)
    end
  end

  describe "from SPIR-V", requires: :spirv do
    let(:spirv) do
      succeeding(run("spirv-as", "--target-env", "spv1.0", "-o", "#{SCRATCH}/a.spv", "#{__dir__}/../support/answer.spvasm")) &&
        File.binread("#{SCRATCH}/a.spv")
    end

    before { needs "spirv-as" }

    it "takes specialization constants" do
      expect([{}, { 3 => -8 }].map { |constants| answer_of(OpenCL.build_spirv(spirv, constants:)) }).to eq([42, -8])
      expect { OpenCL.build_spirv(spirv, constants: { 4 => 1 }) }
        .to raise_error(ArgumentError, /no specialization constant 4; it has \[3\]/)
      expect { OpenCL.build_spirv(spirv, constants: { 3 => 1.5 }) }.to raise_error(TypeError, /constant 3/)
    end

    it "refuses a damaged module" do
      [spirv[0, 24], "not SPIR-V"].each { |bytes| expect { OpenCL.build_spirv(bytes) }.to raise_error(OpenCL::InvalidBinaryError) }
    end
  end

  it "runs a built-in kernel", :built_in do
    # Packages of PoCL leave the built-in kernels' sources out, so this one gets a prefix that has one.
    library = OpenCL.device && File.read("/proc/self/maps")[%r{/.*/libpocl\.so\S*}]
    prefix = folder_of({ "lib/.keep" => "", "share/pocl/common_builtin_kernels.cl" => <<~CL })
      kernel void pocl_add_i8(global const char *a, global const char *b, global char *sum) {
        sum[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
      }
    CL
    %w[lib share/pocl].each { |folder| FileUtils.ln_s(Dir.glob("#{File.dirname(library, 2)}/#{folder}/*"), "#{prefix}/#{folder}") }
    result = ruby(<<~RUBY, env: vendors("pocl.icd" => "#{prefix}/lib/#{File.basename(library)}\n"))
      buffers = [[1, 2], [10, 20], [0, 0]].map { |values| OpenCL.buffer(:char, values) }
      OpenCL.built_in_kernels("pocl.add.i8").kernels.first.call(*buffers, global: 2)
      p buffers.last.to_a
      attempt { OpenCL.built_in_kernels("none") }
    RUBY
    expect(result.lines).to match(["[11, 22]", /ArgumentError: .*pocl.add.i8/])
  end
end
