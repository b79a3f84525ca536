# frozen_string_literal: true

RSpec.describe OpenCL::BoundsError do
  source = <<~CL
    kernel void fill(global int *out) {
      out[get_global_id(0)] = 7;
    }
    kernel void scatter(global int *out, global const int *at) { out[at[get_global_id(0)]] = 7; }
    kernel void shift(global int *out, global const int *in) { out[get_global_id(0)] = in[get_global_id(0) + 1]; }
    kernel void grid(global int *out, int width) { out[get_global_id(1) * width + get_global_id(0)] = 1; }
    kernel void stage(global int *out) { local int part[4]; part[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); out[0] = part[0]; }
  CL
  first_line = __LINE__ - 8
  let(:program) { OpenCL.build(source) }
  let(:out) { OpenCL.buffer(:int, size: 100) }

  around { |example| as_in_a_script(&example) }

  it "names the access, once, and leaves the context working" do
    3.times { program[:fill].call(out, global: 1000) }
    expect { out.to_a }.to raise_error(described_class, <<~TEXT.chomp) do |error|
      fill wrote out[100], and out has 100 elements (launches_spec.rb:#{first_line + 1}, work-item 100).
      The launch's global: is 1000. Guard the index, or pass a larger buffer.
    TEXT
      expect(error).to be_a(OpenCL::Error)
        .and have_attributes(kernel: "fill", argument: "out", index: 100, size: 100, work_item: 100, file: __FILE__, line: first_line + 1)
    end
    expect(out.to_a).to eq([7] * 100)
    expect(overrun { program[:fill].call(out, global: 1000) }).to be_a(described_class)
  end

  it "survives an overrun that would end the process", :subprocess do
    result = ruby(<<~RUBY)
      out = OpenCL.buffer(:int, size: 4)
      fill = OpenCL.build(#{source.inspect})[:fill]
      attempt { 20.times { fill.call(out, global: #{simulator? ? 64 : 1 << 22}, offset: 1 << 30) }; OpenCL.finish }
      p out.to_a
    RUBY
    expect(result.lines).to match([/BoundsError: fill wrote out\[#{1 << 30}\]/, /its offset: #{1 << 30}/, "[0, 0, 0, 0]"])
  end

  it "gives the lowest work-item's place in a grid" do
    expect(overrun { program[:grid].call(out, 12, global: [12, 10]) }).to have_attributes(index: 100, work_item: [4, 8])
  end

  {
    "its event" => -> { program[:fill].enqueue(out, global: 101).wait },
    "a later event" => -> { program[:fill].call(out, global: 101) || OpenCL.queue.marker.wait },
    "a timeout" => -> { program[:fill].call(out, global: 101, timeout: 60) },
    "a read of another buffer" => -> { program[:fill].call(out, global: 101) || ints(1).to_a },
    "an asynchronous read" => -> { program[:fill].call(out, global: 101) || out.read_async.value },
    "a mapping" => -> { program[:fill].call(out, global: 101) || out.mapped { nil } },
    "a write to what it wrote" => -> { program[:fill].call(out, global: 101) || out.write([1]) },
    "an array that it wrote" => -> { OpenCL.array([1], type: :int).tap { |it| program[:fill].call(it, global: 2) }.sum },
    "its memory, from another queue" => -> { program[:fill].call(out, global: 101, queue: OpenCL.command_queue) || out.to_a },
    "a profile" => -> { OpenCL.profile { program[:fill].call(out, global: 101) } },
    "tuning" => -> { program[:fill].tune(out, global: 128) }
  }.each do |wait, launch_and_wait|
    it "is raised by the wait for #{wait}" do
      expect { instance_exec(&launch_and_wait) }.to raise_error(described_class)
      expect(overrun { out.to_a }).to be_nil
    end
  end

  it "is not raised by a wait that it does not concern" do
    OpenCL.command_queue(out_of_order: OpenCL.device.supports?(:out_of_order)) do |queue|
      program[:fill].call(out, global: 101, queue:)
      expect(overrun { ints(1).to_a }).to be_nil
      expect { queue.finish }.to raise_error(described_class)
    end
  end

  it "checks launches behind a user event without waiting for them", requires: :user_events do
    arguments = [out, ints(100)]
    gate = OpenCL.user_event
    events = Array.new(3) { program[:scatter].enqueue(*arguments, global: 1, after: gate) }
    gate.complete
    expect { events.last.wait }.to raise_error(described_class)
  end

  it "shows in inspect, and is still raised after that" do
    array = OpenCL.array([1])
    program[:fill].call(out, global: 101)
    expect([out, array].map(&:inspect)).to all(include("(fill wrote out[100]"))
    expect { out.to_a }.to raise_error(described_class)
  end

  it "tells each of two mistakes" do
    program[:fill].call(out, global: 101)
    program[:scatter].call(out, ints(-5), global: 1)
    expect(Array.new(3) { overrun { nil }&.kernel }).to eq(["fill", "scatter", nil])
  end

  describe "checked:" do
    # Its second launch strays into the rest of the allocation, where that does no harm.
    def strays_later(program, **keywords)
      part = out.sub_buffer(offset: 0, size: 4)
      [3, 5].map { |at| overrun { program[:scatter].call(part, ints(at), global: 1, **keywords) }&.index }.last
    end

    it "left out, checks the first launch with each range and set of sizes", unless: simulator? do
      expect(strays_later(program)).to be_nil
      expect(out[5]).to eq(7)
      expect(overrun { program[:scatter].call(ints(0, 0, 0), ints(5), global: 1) }.index).to eq(5)
    end

    it "true checks all, on a build or on a launch" do
      expect([strays_later(OpenCL.build(source, checked: true)), out[5]]).to eq([5, 0])
      expect(overrun { program[:scatter].enqueue(ints(0), ints(0), global: 1) }).to be_nil
      expect(overrun { program[:scatter].enqueue(ints(0), ints(1), global: 1, checked: true) }.index).to eq(1)
    end

    it "false checks none, unless a launch says otherwise", unless: simulator? do
      part = out.sub_buffer(offset: 0, size: 4)
      fill = OpenCL.build(source, checked: false)[:fill]
      expect([overrun { fill.call(part, global: 6) }, out[5]]).to eq([nil, 7])
      expect(overrun { fill.call(part, global: 6, checked: true) }.index).to eq(4)
    end

    it "takes its default from OPENCL_RB_CHECKED", :subprocess do
      script = "x = OpenCL.buffer(:int, [1]); attempt { OpenCL.build(#{source.inspect})[:shift].call(x, x, global: 1) || x.to_a }"
      expect(%w[1 yes].map { |value| ruby(script, env: { "OPENCL_RB_CHECKED" => value }).out })
        .to match([/BoundsError: shift read in\[1\]/, /ArgumentError: OPENCL_RB_CHECKED=yes must be 1 or 0/])
    end

    it "takes nothing else" do
      expect { program[:fill].call(out, global: 1, checked: 1) }.to raise_error(TypeError, /checked: takes true, false or nil/)
      expect { OpenCL.build(source, checked: "no") }.to raise_error(TypeError, /checked:/)
    end
  end

  it "gives 0 for a stray read, at every launch, and warns once" do
    input = OpenCL.buffer(:int, [5] * 64).sub_buffer(offset: 0, size: 3)
    results = nil
    expect { results = Array.new(3) { program[:shift].call(out, input, global: 3) || out.to_a.first(3) } }
      .to output(/\Aopencl_rb: shift read in\[3\], and in has 3 elements .*\n.*Such reads give 0.*\n\z/).to_stderr
    expect(results).to eq([[5, 5, 0]] * 3)
  end

  it "checks each launch of a loop whose sizes change" do
    at = OpenCL.buffer(:int, 0..100)
    expect(overrun { (1..100).each { |size| program[:scatter].call(out, at, global: size) } }).to be_nil
    expect(overrun { (60..101).each { |size| program[:scatter].call(out, at, global: size, checked: true) } }.work_item).to eq(100)
  end

  it "checks a recording when it is replayed" do
    arguments = [out, at = ints(0)]
    steps = OpenCL.record { [out.fill(1), program[:scatter].call(*arguments, global: 1)] }
    at.write([100])
    expect(Array.new(2) { overrun { steps.call }&.index }).to eq([100, 100])
    at = ints(1, 2)
    sound = OpenCL.record { 3.times { program[:scatter].call(out, at, global: 2) } }
    expect([overrun { 3.times { sound.call } }, out.to_a.first(4)]).to eq([nil, [1, 7, 7, 1]])
  end

  it "tunes among the sizes that stay in bounds" do
    expect(program[:stage].tune(out, global: 16, candidates: [16, 4, 8])).to eq(4)
  end

  it "checks a program from a dump, and a linked one" do
    expect(overrun { OpenCL.load_program(program.dump)[:fill].call(out, global: 101) }.index).to eq(100)
    expect(OpenCL.load_program(program.dump(source: false))[:fill].unchecked_accesses.map(&:to_s)).to eq(["there is no source of fill"])
    released = OpenCL.load_program(File.binread("#{__dir__}/../support/version1.dump"))
    expect(overrun { released[:answer].call(OpenCL::NULL, global: 1) }.index).to eq(0)
    skip_unless_supported(:linking)
    parts = ["int twice(int x) { return 2 * x; }", "int twice(int); kernel void k(global int *x) { x[twice(50)] = 1; }"]
    expect(overrun { OpenCL.link(parts.map { |part| OpenCL.compile(part) })[:k].call(out, global: 1) }.index).to eq(100)
  end

  it "makes no twin for a launch that is proved" do
    fill = OpenCL.build("kernel void fill(global int *x) { x[get_global_id(0)] = 70; }")[:fill]
    cached = -> { Dir.children(ENV.fetch("OPENCL_RB_CACHE_DIR")).size }
    expect { (1..100).each { |size| fill.call(out, global: size, checked: true) } }.not_to change(&cached)
    expect(out.sum).to eq(7000)
    expect { overrun { fill.call(out, global: 101, checked: true) } }.to change(&cached)
  end

  it "fails the example that leaves an overrun unseen, with the RSpec support", :subprocess do
    folder = folder_of({ "user_spec.rb" => <<~RUBY })
      require "opencl_rb/rspec"
      RSpec.describe "a kernel", order: :defined do
        it("reads too far") { OpenCL.build(#{source.inspect})[:shift].call(*Array.new(2) { OpenCL.buffer(:int, [1]) }, global: 1) }
        it("is sound") { expect(OpenCL.buffer(:int, [1])).to match_values([1]) }
      end
    RUBY
    result = run(*Processes::RUBY, "-rrspec/autorun", "user_spec.rb", chdir: folder)
    expect(result.out).to include("1) a kernel reads too far", "shift read in[1]", "2 examples, 1 failure")
  end
end
