# frozen_string_literal: true

RSpec.describe "an isolated launch" do
  it "brings its results back, with local memory and buffers that alias" do
    values = floats(1, 2)
    expect(kernel(:saxpy).call(2, values, values, global: 2, isolate: true)).to be_nil
    step = sub_buffer_step
    whole = OpenCL.buffer(:int, size: 2 * step, fill: 1)
    kernel(:group_sums).call(whole, whole.sub_buffer(offset: step), OpenCL.local(:int, 2), global: 2, local: 2, isolate: true)
    expect([values.to_a, whole[step - 1, 3]]).to eq([[3, 6], [1, 2, 1]])
  end

  it "carries images and samplers, and shows what the kernel prints", requires: :images do
    copy = OpenCL.build(<<~CL)[:copy]
      kernel void copy(read_only image2d_t in, sampler_t how, write_only image2d_t out) {
        write_imagef(out, (int2)(0, 0), read_imagef(in, how, (int2)(5, 5)));
        printf("copied %d\\n", 1);
      }
    CL
    source, target = [[[1, 2, 3, 4]], nil].map { |pixels| OpenCL.image(:rgba, :float, pixels, size: [1, 1]) }
    expect { copy.call(source, OpenCL.sampler, target, global: 1, isolate: true) }.to output(/copied 1/).to_stdout
    expect(target.to_a).to eq([[1, 2, 3, 4]])
  end

  it "raises for a wild write, and leaves the buffers" do
    out = ints(1)
    expect { kernel(:wild).call(out, 2**40, global: 1, isolate: true) }
      .to raise_error(OpenCL::KernelCrashError, /wild crashed on .*unchanged/) do |error|
      expect(error.signal).to eq(("SIGSEGV" unless simulator? || (gpu? && !rusticl?)))
    end
    expect(out.to_a).to eq([1])
  end

  it "stops an endless kernel, and leaves the buffers" do
    flag = ints(0, 0)
    expect { kernel(:endless).call(flag, global: 1, isolate: true, timeout: 2) }.to raise_error(OpenCL::TimeoutError, /endless: /)
    expect(flag.to_a).to eq([0, 0])
  end

  it "checks its arguments here" do
    expect { kernel(:put).call(ints(0), 0.5, global: 1, isolate: true) }.to raise_error(TypeError, /argument 2/)
  end
end
