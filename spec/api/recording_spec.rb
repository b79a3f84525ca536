# frozen_string_literal: true

RSpec.describe OpenCL::Recording do
  let(:out) { ints(0, 0) }

  it "runs nothing until it is replayed, then each step with its own arguments" do
    target = out
    add = kernel(:add)
    steps = OpenCL.record { [1, 10, 100].each { |value| add.call(target, value, global: 2) } }
    expect([out.to_a, steps.size]).to eq([[0, 0], 3])
    300.times { steps.call }
    add.call(out, 1, global: 1)
    steps.enqueue(after: keep_busy).wait
    expect(out.to_a).to eq([33_412, 33_411])
    tested = [%w[cl_khr_command_buffer 0.9.6], %w[cl_khr_command_buffer 1.0.0]]
    expect(steps.command_buffer?).to eq(OpenCL.device.extensions_with_version.to_a.intersect?(tested) && !intel?)
  end

  it "keeps the order of launches, fills and copies" do
    first = out
    second = ints(0, 0)
    OpenCL.record { 100.times { kernel(:add).call(first.fill(5), 1, global: 2) || first.copy_to(second) } }.call
    expect(second.to_a).to eq([6, 6])
    OpenCL.record { kernel(:put).call(first, 1, global: 2) || kernel(:add).call(first, 2, global: 2) }.tap(&:call).release
    expect(first.to_a).to eq([3, 3])
  end

  it "checks as it records, and refuses what it cannot hold" do
    target = out
    expect { OpenCL.record { kernel(:add).call(target, 1.5, global: 1) } }.to raise_error(TypeError)
    expect { OpenCL.record { target.to_a } }.to raise_error(ArgumentError, /holds only/)
    expect { OpenCL.record { kernel(:add).call(target, 1, global: 1, isolate: true) } }.to raise_error(ArgumentError, /takes no isolate:/)
    expect([OpenCL.recording?, out.to_a]).to eq([false, [0, 0]])
  end

  it "raises once a buffer in it is released" do
    target = out
    steps = OpenCL.record { kernel(:add).call(target, 1, global: 1) }
    out.release
    expect { steps.call }.to raise_error(OpenCL::ReleasedError)
  end
end
