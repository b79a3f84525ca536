# frozen_string_literal: true

# OpenCL has the driver keep what a command uses, and not every driver does.
RSpec.describe "a command whose objects are released before it runs" do
  program = nil
  let(:doomed) { [] }
  let(:out) { floats(0, 0) }
  let(:step) { sub_buffer_step }

  def doom(object) = object.tap { doomed << object }

  def sources(*values) = doom(floats(*values))

  def picture(*values, size: [2, 1]) = doom(OpenCL.image(:r, :float, values, size:))

  # New objects may take the memory of those released, which shows a command that still reads it.
  def decoys
    Array.new(40) { [OpenCL.buffer(:float, size: 2, fill: nil), (OpenCL.sampler if OpenCL.device.supports?(:images))] }.flatten.compact
  end

  # Gives `out` once the block's commands have run. They are held back until all that is doomed is released.
  def outcome
    out.fill(0)
    gate = OpenCL.user_event unless simulator? # Oclgrind has none, and runs nothing until a wait.
    OpenCL.queue.barrier(after: gate)
    yield gate
    doomed.each(&:release)
    sleep 0.1 # Handles are released in the background.
    others = decoys
    gate&.complete
    out.to_a.tap { others.each(&:release) }
  end

  it "runs its kernel on its buffers" do
    saxpy = doom(doom(OpenCL.build_file(Kernels::PATH))[:saxpy])
    x = sources(1, 2)
    expect(outcome { 2.times { saxpy.call(2, x, out, global: 2) } }).to eq([4, 8])
  end

  it "runs on its queue" do
    queue = doom(OpenCL.command_queue)
    x = sources(1, 2)
    expect(outcome { |gate| doom(kernel(:saxpy).enqueue(2, x, out, global: 2, queue:, after: gate)) }).to eq([2, 4])
  end

  it "reads its sub-buffer" do
    part = doom(sources(*[0] * step, 1, 2).sub_buffer(offset: step))
    expect(outcome { kernel(:saxpy).call(2, part.copy_to(out) && part, out, global: 2) }).to eq([3, 6])
  end

  it "fills and copies, rectangles too" do
    first = sources(1, 2)
    second = sources(0, 0)
    expect(outcome { first.fill(7, offset: 1).copy_to(second).copy_rect_to(out, shape: [2, 1], size: [2, 1]) }).to eq([1, 7])
  end

  it "writes from a String or pinned memory" do
    pinned = doom(OpenCL.pinned(:float, [5]))
    bytes = [6].pack("f")
    expect(outcome { out.write_async(pinned) && out.write_async(bytes, offset: 1) && bytes.replace("gone") }).to eq([5, 6])
  end

  it "reads shared virtual memory", requires: :svm do
    x = doom(OpenCL.svm(:float, [1, 2]))
    expect(outcome { kernel(:saxpy).call(2, x, out, global: 2) }).to eq([2, 4])
  end

  it "replays its recording" do
    saxpy = doom(doom(OpenCL.build_file(Kernels::PATH))[:saxpy])
    arguments = [2, sources(1, 2), out]
    steps = doom(OpenCL.record { saxpy.call(*arguments, global: 2) })
    expect(outcome { 2.times { steps.call } }).to eq([4, 8])
  end

  context "with images", requires: :images do
    before do
      program ||= OpenCL.build(<<~CL)
        kernel void blend(read_only image2d_t in, sampler_t how, global float *out) { *out += read_imagef(in, how, (float2)(1, 0.5f)).x; }
        kernel void second(read_only image1d_buffer_t in, global float *out) { *out = read_imagef(in, 1).x; }
      CL
    end

    # Enough that the allocator hands some out again.
    let(:launches) { Array.new(16) { [picture(0, 2), doom(OpenCL.sampler(filter: :linear)), out] } }

    it "reads through its sampler" do
      all = launches
      expect(outcome { all.each { |arguments| program[:blend].call(*arguments, global: 1) } }).to match_values([16, 0]).within(0.1)
    end

    it "reads through the samplers of its recording" do
      all = launches
      steps = doom(OpenCL.record { all.each { |arguments| program[:blend].call(*arguments, global: 1) } })
      expect(outcome { steps.call }).to match_values([16, 0]).within(0.1)
    end

    it "reads an image over a buffer" do
      image = doom(OpenCL.image(:r, :float, size: 2, buffer: sources(1, 2)))
      expect(outcome { program[:second].call(image, out, global: 1) }).to eq([2, 0])
    end

    it "fills and copies its images" do
      first = picture(0, 0)
      second = picture(0, 0)
      x = sources(1, 2)
      expect(outcome { first.copy_from(x).fill([7, 0, 0, 0], origin: [1, 0]).copy_to(second).copy_to(out) }).to eq([1, 7])
    end
  end
end
