# frozen_string_literal: true

require "json"

RSpec.describe "porting C" do
  describe "Program#struct" do
    let(:program) { OpenCL.build(<<~CL, define: { N: 2 }) }
      typedef float real;
      typedef struct __attribute__((packed)) { char tag; int count; } Tight;
      struct Wide { short a; real b __attribute__((aligned(16))); } __attribute__((aligned(64)));
      #pragma pack(push, 2)
      typedef struct { char c; long l; } Pragma;
      #pragma pack(pop)
      typedef struct { enum { A, B } kind; Tight tight[N]; struct { uchar grid[2][3]; } inner; struct { float3 at; }; struct Wide wide; } Body;
      typedef struct { global int *next; } Linked;
      typedef struct { union { int i; float f; } u; } Either;
      kernel void step(global Body *bodies, global Pragma *p) {
        bodies->tight[1].count += bodies->tight[0].count + bodies->tight[0].tag;
        bodies->inner.grid[1][2] += p[1].l;
        bodies->wide.b += bodies->at.z;
      }
      kernel void add(global int *total, Tight by) { *total += by.count + by.tag; }
    CL

    it "has the compiler's layout" do
      layouts = %w[Tight Wide Pragma].map { |name| program.struct(name).then { |it| [it.bytesize, it.alignment, it.offsets.values] } }
      expect(layouts).to eq([[5, 1, [0, 1]], [64, 64, [0, 16]], [10, 2, [0, 2]]])
      expect(program.struct(:Body).offsets).to eq({ kind: 0, tight: 4, inner: 14, at: 32, wide: 64 })
    end

    it "works in buffers" do
      body = { kind: 1, tight: [{ tag: 1, count: 2 }, { tag: 3, count: 4 }], inner: { grid: [[1, 2, 3], [4, 5, 6]] }, at: [1.0, 2.0, 3.0],
               wide: { a: 7, b: 0.5 } }
      bodies = OpenCL.buffer(program.struct("Body"), [body])
      longs = OpenCL.buffer(program.struct("Pragma"), [{ c: 1, l: 2 }, { c: 3, l: 10 }])
      program[:step].call(bodies, longs, global: 1)
      expect(bodies[0]).to include(tight: [body[:tight][0], { tag: 3, count: 7 }], inner: { grid: [[1, 2, 3], [4, 5, 16]] },
                                   wide: { a: 7, b: 3.5 })
    end

    it "works as an argument, and for a plain Hash" do
      skip "Rusticl takes a packed struct only in a buffer" if rusticl?
      total = ints(0)
      program[:add].call(total, { tag: 1, count: 100 }, global: 1)
      program[:add].call(total, program.struct("Tight").new(tag: 0, count: 1000), global: 1)
      expect(total.to_a).to eq([1101])
    end

    {
      "char a; short x;" => [{ a: 1, x: 1234 }, "x", "x"],
      "int a; long x;" => [{ a: 1, x: 1234 }, "x", "x"],
      "struct __attribute__((packed)) { int x; char a; } in[2];" => [{ in: [{ x: 1, a: 2 }, { x: 1234, a: 3 }] }, "in[1].x", "in.x"],
      "int a; int4 x;" => [{ a: 1, x: [0, 1234, 0, 0] }, "x.y", nil],
      "int x; char a;" => [{ x: 1234, a: 1 }, "x", nil]
    }.each do |fields, (value, path, unaligned)|
      it "passes a packed { #{fields} } in a buffer, and by value unless the driver would misread it" do
        program = OpenCL.build(<<~CL)
          typedef struct __attribute__((packed)) { #{fields} } T;
          kernel void by_value(global int *x, char before, T t) { x[0] = t.#{path}; }
          kernel void in_buffer(global int *x, constant T *t) { x[0] = t->#{path}; }
        CL
        answer = ->(name, *arguments) { ints(0).tap { |x| program[name].call(x, *arguments, global: 1) }[0] }
        expect(answer[:in_buffer, OpenCL.buffer(program.struct("T"), [value])]).to eq(1234)
        next expect(answer[:by_value, 1, value]).to eq(1234) unless rusticl? && unaligned

        2.times do
          expect { answer[:by_value, 1, value] }.to raise_error(OpenCL::UnsupportedError, /misread its #{unaligned}; .*`constant T \*`/)
        end
      end
    end

    it "gives a declaration that has the same layout" do
      body = program.struct("Body")
      again = OpenCL.build("#{body.to_source} kernel void k(global Body *b) { b->wide.a = sizeof(Body); }")
      expect(OpenCL.buffer(body, size: 1).tap { |bodies| again[:k].call(bodies, global: 1) }[0][:wide][:a]).to eq(body.bytesize)
    end

    it "says what it cannot take" do
      expect { program.struct("Bodi") }.to raise_error(KeyError, /the source has Body, Either, .*Did you mean\?/m)
      expect { program.struct("Linked") }.to raise_error(OpenCL::UnsupportedError, /Linked.next is a pointer/)
      expect { program.struct("Either") }.to raise_error(OpenCL::UnsupportedError, /Either.u is or holds a union/)
      expect { OpenCL.load_program(OpenCL.build(answering(1)).dump(source: false)).struct("S") }
        .to raise_error(OpenCL::UnsupportedError, /without the source/)
    end
  end

  describe "a server that forks", :posix, :subprocess do
    it "keeps lazy programs in constants, and may ask whether there is a device" do
      folder = folder_of({ "k.cl" => %(#include "v.h"\n#{answering("V")}), "v.h" => "#define V 42" })
      result = ruby(<<~RUBY, chdir: folder)
        PROGRAM = OpenCL.build_file("k.cl", lazy: true).freeze
        p OpenCL.available?, PROGRAM, PROGRAM.is_a?(OpenCL::Program)
        Dir.chdir("/")
        answer = -> { p OpenCL.buffer(:int, size: 1).tap { |out| PROGRAM[:answer].call(out, global: 1) }[0] }
        2.times { Process.wait(fork(&answer)) }
        answer.call
        p PROGRAM
      RUBY
      expect(result.lines).to eq(["true", "#<OpenCL::Program k.cl, not built yet>", "true", "42", "42", "42", "#<OpenCL::Program answer>"])
    end

    it "is told which line first used OpenCL" do
      result = ruby("def early = OpenCL.buffer(:int, [1])\nearly\nProcess.wait(fork { attempt { OpenCL.buffer(:int, [1]) } })")
      expect(result.out).to match(/ForkError: .*lazy: true.*first used at .*script.rb:#{Processes::PRELUDE.lines.size + 1}$/)
    end
  end

  it "refuses a lazy build's bad keywords at once, and its bad source at each use" do
    expect { OpenCL.build("", lazy: true, define: { "1" => 1 }) }.to raise_error(ArgumentError, /not a macro's name/)
    expect(OpenCL.build(answering(3), lazy: true) { |lazy| [answer_of(lazy.dup), lazy] }).to match([3, be_released])
    broken = OpenCL.build("oops", lazy: true)
    2.times { expect { broken.kernel_names }.to raise_error(OpenCL::BuildError) }
    expect { broken.tap(&:release).kernels }.to raise_error(OpenCL::ReleasedError)
  end

  it "shows what a kernel prints in order with Ruby's own output", :subprocess do
    result = ruby(<<~'RUBY')
      $stdout.sync = false
      say = OpenCL.build('kernel void say(global int *x, int n) { printf("kernel %d\n", x[x[0]] + n); }')[:say]
      x = OpenCL.buffer(:int, [0])
      steps = OpenCL.record { say.call(x, 4, global: 1) }
      [-> { say.call(x, 1, global: 1) || x.to_a }, -> { say.enqueue(x, 2, global: 1).wait }, -> { say.call(x, 3, global: 1) || OpenCL.finish },
       -> { steps.call || OpenCL.finish }].each { |launch_and_wait| puts "ruby" or launch_and_wait.call }
      puts "end"
    RUBY
    expect(result.lines).to eq([*(1..4).flat_map { |n| ["ruby", "kernel #{n}"] }, "end"])
  end

  it "gives the values of buffers and arrays as JSON" do
    point = OpenCL.struct("JsonPoint", x: :int)
    values = [floats(1, 2), OpenCL.buffer(point, [{ x: 1 }]), point.new(x: 2), OpenCL.array([[1, 2], [3, 4]]).transpose,
              OpenCL.array([1, 3]) > 2]
    expect(JSON.generate(values)).to eq('[[1.0,2.0],[{"x":1}],{"x":2},[[1,3],[2,4]],[false,true]]')
    expect(JSON.parse(JSON.pretty_generate({ a: values[3] }))).to eq({ "a" => [[1, 3], [2, 4]] })
  end

  describe "a message's advice" do
    def advice_for
      yield
    rescue TypeError, ArgumentError => e
      e.message
    end

    it "keeps the numbers of a buffer of another type" do
      buffer = ints(3)
      expect(advice_for { kernel(:saxpy).call(1, buffer, floats(0), global: 1) }).to include("OpenCL.buffer(:float, buffer.to_a)")
      expect(floats(0).tap { |y| kernel(:saxpy).call(1, OpenCL.buffer(:float, buffer.to_a), y, global: 1) }.to_a).to eq([3.0])
    end

    it "keeps the numbers of a copy between types" do
      buffer = ints(3)
      target = floats(0)
      expect(advice_for { buffer.copy_to(target) }).to include("to convert the values, use target.write(buffer.to_a)")
      target.write(buffer.to_a)
      expect(target.to_a).to eq([3.0])
    end

    it "keeps the numbers of a buffer that no array can hold" do
      pairs = OpenCL.buffer(OpenCL.struct("Pair", key: :int, value: :float), [{ key: 1, value: 1.5 }])
      expect(advice_for { OpenCL::NDArray.from_buffer(pairs) }).to end_with("pass a field of its `to_a` to OpenCL.array")
      expect(OpenCL.array(pairs.to_a.map { _1[:value] }).to_a).to eq([1.5])
    end
  end
end
