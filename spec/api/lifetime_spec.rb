# frozen_string_literal: true

RSpec.describe "lifetimes" do
  def everything_in(context)
    program = context.build(answering(1))
    buffer = context.buffer(:int, size: 1)
    queue = context.command_queue
    [context, queue, program, program[:answer], buffer, program[:answer].enqueue(buffer, global: 1, queue:), buffer.read_async]
  end

  it "releases in any order, and twice" do
    for_all(4) do
      objects = everything_in(OpenCL::Context.new).shuffle
      2.times { objects.each(&:release) }
      expect(objects).to all(be_released.and(have_attributes(inspect: end_with("released>"))))
    end
  end

  it "releases at a block's end, and gives the block's value" do
    kept = nil
    expect(OpenCL.buffer(:int, [4]) { |buffer| (kept = buffer.as(:uint))[0] }).to eq(4)
    expect(kept).to be_released
    expect { OpenCL.buffer(:int, [4]) { |buffer| (kept = buffer) && raise("stop") } }.to raise_error("stop")
    expect(kept).to be_released
  end

  it "releases what a context made with it, and raises on each use after" do
    context, queue, program, kernel, buffer, event = OpenCL::Context.open { |cl| everything_in(cl) }
    [-> { context.buffer(:int, [1]) }, -> { context.build("") }, -> { queue.finish }, -> { program[:answer] }, -> { program.binaries },
     -> { kernel.call(buffer, global: 1) }, -> { buffer.to_a }, -> { buffer.fill(1) }, -> { buffer.as(:uint) }, -> { buffer.dup },
     -> { buffer.raw_handle }, -> { event.wait }].each { |use| expect(&use).to raise_error(OpenCL::ReleasedError, /released/) }
  end

  it "keeps what a launch uses until it ends" do
    out = floats(0)
    OpenCL.build_file(Kernels::PATH) do |program|
      OpenCL.buffer(:float, [21]) { |x| program[:saxpy].call(2, x, out, global: 1, after: keep_busy) }
      program[:saxpy].release
    end
    GC.start
    expect(out.to_a).to eq([42.0])
  end

  it "does not take a released object for a new one" do
    released = ints(1).tap(&:release)
    expect(Array.new(20) { ints(1) }).not_to include(released)
  end

  it "has the GC collect dropped buffers, in a loop that makes no other garbage to speak of" do
    OpenCL::Context.open do |cl|
      held = Array.new(40) { cl.buffer(:uchar, size: 16 << 20, fill: nil) && cl.memory_usage[:allocated] }
      expect(held.max).to be < 20 * (16 << 20)
    end
  end

  it "tells the GC of device memory" do
    require "objspace"
    native = OpenCL.buffer(:uchar, size: 1 << 20).instance_variable_get(:@native)
    expect(ObjectSpace.memsize_of(native)).to be >= 1 << 20
  end

  it "works under GC.stress and compaction" do
    program = OpenCL.build(answering(6))
    expected = program.binaries
    out = OpenCL.buffer(:double2, size: 1)
    GC.stress = true
    results = [program.binaries == expected, out.write([[1e-300, 2**70]]).to_a, answer_of(program)]
    GC.stress = false
    GC.compact
    expect([*results, answer_of(program)]).to eq([true, [[1e-300, 2.0**70]], 6, 6])
  ensure
    GC.stress = false
  end

  it "turns a panic into an exception" do
    expect { internal("Native").panic("on purpose") }.to raise_error(OpenCL::Error, /bug in opencl_rb.*on purpose/)
  end

  it "keeps handles within the process" do
    expect { Marshal.dump(ints(1)) }.to raise_error(TypeError, /cannot be marshalled/)
    expect { OpenCL::Native }.to raise_error(NameError, /private constant/)
  end
end
