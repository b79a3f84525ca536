# frozen_string_literal: true

RSpec.describe "kernels that enqueue kernels", requires: :device_enqueue do
  let(:source) { <<~CL }
    typedef queue_t line;
    void spawn(queue_t queue, global int *out) {
      out[0] = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(2), ^{ out[1 + get_global_id(0)] += 5; });
    }
    kernel void by_default(global int *out) { spawn(get_default_queue(), out); }
    kernel void given(global int *out, queue_t queue) { spawn(queue, out); }
    kernel void renamed(global int *out, line queue) { spawn(queue, out); }
  CL
  let(:program) { OpenCL.build(source, options: "-cl-std=CL2.0") }
  let(:out) { ints(-1, 0, 0) }

  it "finds a default queue, in a new context that only loads the program too" do
    dump = program.dump(source: false)
    OpenCL::Context.open do |cl|
      expect(cl.buffer(:int, [-1, 0, 0]).tap { |fresh| cl.load_program(dump)[:by_default].call(fresh, global: 1) }.to_a).to eq([0, 5, 5])
    end
  end

  it "passes the queue as an argument: plainly, isolated and recorded" do
    program[:renamed].call(out, OpenCL::DEVICE_QUEUE, global: 1)
    program[:given].call(out, OpenCL::DEVICE_QUEUE, global: 1, isolate: true)
    OpenCL.record { program[:given].call(out, OpenCL::DEVICE_QUEUE, global: 1) }.call
    expect(out.to_a).to eq([0, 15, 15])
  end

  it "takes nothing else for a queue, and the queue for nothing else" do
    [OpenCL.scalar(:ulong, 4096), OpenCL.queue, out].product(%i[given renamed]).each do |wrong, name|
      expect { program[name].call(out, wrong, global: 1) }.to raise_error(TypeError, /argument 2 .*pass OpenCL::DEVICE_QUEUE/)
    end
    expect { program[:by_default].call(OpenCL::DEVICE_QUEUE, global: 1) }.to raise_error(TypeError, /got OpenCL::DEVICE_QUEUE/)
  end
end
