# frozen_string_literal: true

# Drivers take each way of launching through different code, and fail only for some arguments.
RSpec.describe "each kind of argument" do
  ways = {
    called: ->(kernel, arguments) { kernel.call(*arguments, global: 1) },
    enqueued: ->(kernel, arguments) { OpenCL.command_queue { |queue| kernel.enqueue(*arguments, global: 1, queue:).wait } },
    recorded: ->(kernel, arguments) { OpenCL.record { kernel.call(*arguments, global: 1) }.call },
    isolated: ->(kernel, arguments) { kernel.call(*arguments, global: 1, isolate: true) }
  }

  # The kernel's last parameter is `out`, to which it adds the expression.
  define_method(:expect_every_way) do |parameters, expression, arguments, value, first: ""|
    kernel = OpenCL.build("kernel void add(#{parameters}, global float *out) { #{first} *out += #{expression}; }")[:add]
    results = ways.transform_values { |launch| floats(0).tap { |out| launch[kernel, [*arguments, out]] }[0] }
    expect(results).to eq(ways.transform_values { value })
  end

  it "arrives: values, local and constant memory, and no buffer" do
    expect_every_way("char a, float3 b, local float *c, constant float *d, global float *e", "c[3] + b.z + d[1] + (e == 0)",
                     [100, [0, 0, 20], OpenCL.local(:float, 4), floats(0, 3), OpenCL::NULL], 124,
                     first: "c[3] = a; barrier(CLK_LOCAL_MEM_FENCE);")
  end

  it "arrives: one buffer twice, and a part of it" do
    step = sub_buffer_step
    whole = floats(*[1] * step, 20)
    expect_every_way("global const float *a, global const float *b, global const float *c", "*a + *b + *c",
                     [whole, whole, whole.sub_buffer(offset: step)], 22)
  end

  it "arrives: shared virtual memory", requires: :svm do
    expect_every_way("global const float *a", "a[1]", [OpenCL.svm(:float, [1, 2])], 2)
  end

  it "arrives: a sampler", requires: :images do
    expect_every_way("read_only image2d_t a, sampler_t b", "round(read_imagef(a, b, (float2)(1, 0.5f)).x)",
                     [OpenCL.image(:r, :float, [2, 4], size: [2, 1]), OpenCL.sampler(filter: :linear)], 3)
  end

  it "arrives: an image over a buffer", requires: :images do
    expect_every_way("read_only image1d_buffer_t a", "read_imagef(a, 1).x", [OpenCL.image(:r, :float, size: 2, buffer: floats(1, 2))], 2)
  end

  { image1d: [2, nil, "1"], image2d: [[1, 2], nil, "(int2)(0, 1)"], image3d: [[1, 1, 2], nil, "(int4)(0, 0, 1, 0)"],
    image1d_array: [1, 2, "(int2)(0, 1)"], image2d_array: [[1, 1], 2, "(int4)(0, 0, 1, 0)"] }.each do |kind, (size, layers, last)|
    it "arrives: an #{kind}", requires: :images do
      expect_every_way("read_only #{kind}_t a", "read_imagef(a, #{last}).x", [OpenCL.image(:r, :float, [1, 2], size:, layers:)], 2)
    end
  end
end
