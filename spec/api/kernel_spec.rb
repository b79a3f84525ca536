# frozen_string_literal: true

RSpec.describe OpenCL::Kernel do
  it "runs with plain Ruby values, and returns nil" do
    y = floats(10, 20, 30)
    expect(kernel(:saxpy).call(2, floats(1, 2, 3), y, global: 3)).to be_nil
    expect(y.to_a).to eq([12.0, 24.0, 36.0])
  end

  it "describes its parameters" do
    expect(kernel(:group_sums).parameters.map { |it| [it.name, it.type, it.address_space, it.const?, it.pointer?] })
      .to eq([["in", :int, :global, true, true], ["out", :int, :global, false, true], ["shared", :int, :local, false, true]])
    expect(kernel(:saxpy).inspect).to eq("#<OpenCL::Kernel saxpy(float a, global const float *x, global float *y)>")
  end

  it "launches in three dimensions, with a local size and an offset" do
    out = OpenCL.buffer(:int4, size: 16)
    kernel(:coordinates).call(out, global: [4, 2, 2], local: [2, 1, 1], offset: [10, 20, 30])
    expect(out.to_a).to eq([30, 31].product([20, 21], [10, 11, 12, 13]).map { |z, y, x| [x, y, z, 2] })
  end

  it "takes local memory, NULL, and a required group size" do
    out = ints(0, 0, 0, 0)
    kernel(:group_sums).call(ints(1, 2, 3, 4), out, OpenCL.local(:int, 2), global: 4, local: 2)
    expect(out.to_a).to eq([3, 7, 0, 0])
    expect([OpenCL::NULL, ints(1)].map { |maybe| kernel(:is_null).call(maybe, out, global: 1) || out[0] }).to eq([1, 0])
    kernel(:in_fours).call(out, global: 4)
    expect(out.to_a).to eq([4] * 4)
  end

  it "does nothing for a size of 0" do
    out = ints(1)
    kernel(:put).call(OpenCL.buffer(:int, []), 5, global: 0)
    kernel(:put).enqueue(out, 5, global: [4, 0]).wait
    expect(out.to_a).to eq([1])
  end

  it "passes every scalar and vector type exactly" do
    values = { char: -128, uchar: 255, short: -32_768, ushort: 65_535, int: -(2**31), uint: (2**32) - 1, long: -(2**63),
               ulong: (2**64) - 1, float: 0.5, double: 0.1, float3: [1.0, 2.0, 3.0], char16: [*-8..7], long2: [2**40, -1] }
    values.delete(:double) unless doubles?
    program = OpenCL.build("kernel void each(#{values.keys.map { |type| "#{type} #{type}_in, global #{type} *#{type}_out" }.join(", ")}) " \
                           "{ #{values.keys.map { |type| "*#{type}_out = #{type}_in;" }.join} }")
    outputs = values.keys.map { |type| OpenCL.buffer(type, size: 1) }
    program[:each].call(*values.values.zip(outputs).flatten(1), global: 1)
    expect(outputs.map(&:first)).to eql(values.values)
  end

  it "resolves typedefs and enums" do
    typed = OpenCL.build(<<~CL)[:typed]
      typedef float real; typedef real scale; typedef ushort2 pair; typedef enum { OFF, ON } mode;
      kernel void typed(scale a, pair b, mode c, global real *out, global size_t *sizes) { out[0] = a + b.y + c; }
      #define real int
    CL
    out = floats(0)
    typed.call(1, [0, 2], 1, out, OpenCL::NULL, global: 1)
    expect([out.to_a, typed.parameters.map(&:type)]).to eq([[4.0], %i[float ushort2 uint float ulong]])
    expect { typed.call(1, [0, 2**16], 1, out, OpenCL::NULL, global: 1) }.to raise_error(RangeError, /argument 2 \(pair b\)/)
    expect { typed.call(1, [0, 2], 1, ints(0), OpenCL::NULL, global: 1) }.to raise_error(TypeError, /use a :float buffer/)
  end

  it "lets a buffer fit wider pointers of its scalar, and void fit any" do
    out = OpenCL.buffer(:int, size: 4)
    kernel(:coordinates).call(out, global: 1, offset: 6)
    kernel(:add).call(out.as(:void), OpenCL.scalar(:int, 1), global: 1)
    expect(out[0]).to eq(7)
  end

  it "is safe to call from many threads" do
    add = kernel(:add)
    outputs = Array.new(8) do |index|
      Thread.new { ints(0).tap { |out| 150.times { add.call(out, index, global: 1) || Thread.pass } } }
    end
    expect(outputs.map { |thread| thread.value[0] }).to eq(Array.new(8) { |index| 150 * index })
  end

  it "never takes a new buffer for a released one at the same address" do
    results = Array.new(30) { |index| OpenCL.buffer(:int, [0]) { |out| kernel(:add).call(out, index, global: 1) || out[0] } }
    expect(results).to eq([*0...30])
  end

  it "answers work-group queries" do
    expect(kernel(:in_fours).work_group_info).to include(compile_work_group_size: [4, 1, 1], work_group_size: be >= 4)
    expect(kernel(:in_fours).attributes).to be_a(String)
  end

  it "answers sub-group queries", requires: :sub_groups do
    info = kernel(:put).sub_group_info(local: 16)
    expect(info[:max_sub_group_size] * info[:sub_group_count]).to be >= 16
  end

  it "tunes the local size without changing the buffers" do
    out = OpenCL.buffer(:int, size: 64, fill: 3)
    expect([nil, 32, 64]).to include(kernel(:add).tune(out, 1, global: 64))
    expect(kernel(:group_sums).tune(global: 64, candidates: [7, 8]) { |local| [out, out, OpenCL.local(:int, local)] }).to eq(8)
    expect(out.to_a).to all(eq(3))
  end

  describe "refusing bad input" do
    let(:x) { floats(1, 2, 3, 4) }
    let(:y) { floats(10, 20, 30, 40) }

    {
      "too few arguments" => [ArgumentError, /saxpy: wrong number of arguments \(given 2, expected 3: float a,/, -> { [[1, x], {}] }],
      "a String for a number" => [TypeError, /saxpy: argument 1 \(float a\) got a String; pass a number/, -> { [["1", x, y], {}] }],
      "a buffer for a number" => [TypeError, /argument 1 \(float a\) got a buffer/, -> { [[x, x, y], {}] }],
      "a scalar of another type" => [TypeError, /argument 1 .* type int/, -> { [[OpenCL.scalar(:int, 1), x, y], {}] }],
      "a number too large" => [RangeError, /argument 1 .* 1e300, which is too large/, -> { [[1e300, x, y], {}] }],
      "nil for a pointer" => [TypeError, /argument 2 .* got nil; pass a buffer, or OpenCL::NULL/, -> { [[1, nil, y], {}] }],
      "an Integer for a pointer" => [TypeError, /argument 2 .* got an Integer/, -> { [[1, 2**40, y], {}] }],
      "a long for a pointer" => [TypeError, /argument 2/, -> { [[1, OpenCL.scalar(:long, 8), y], {}] }],
      "local memory for a pointer" => [TypeError, /argument 2 .* local memory/, -> { [[1, OpenCL.local(:float, 1), y], {}] }],
      "another element type" => [TypeError,
                                 "saxpy: argument 2 (global const float *x) got a buffer of int; use a :float buffer, " \
                                 "such as OpenCL.buffer(:float, buffer.to_a), or an array's cast(:float)",
                                 -> { [[1, ints(1), y], {}] }],
      "another context's buffer" => [ArgumentError, /argument 2 .* another context/,
                                     -> { [[1, OpenCL::Context.new.buffer(:float, [1]), y], {}] }],
      "a released buffer" => [OpenCL::ReleasedError, /argument 2 .* released/, -> { [[1, x.tap(&:release), y], {}] }],
      "a negative size" => [ArgumentError, /saxpy: global: cannot be negative \(-1\)/, -> { [[1, x, y], { global: -1 }] }],
      "a Float size" => [TypeError, /saxpy: global: takes an Integer/, -> { [[1, x, y], { global: 4.0 }] }],
      "an overflowing size" => [RangeError, /saxpy: global: .* overflows/, -> { [[1, x, y], { global: [2**40, 2**40] }] }],
      "four dimensions" => [ArgumentError, /1 to 3 sizes, not 4/, -> { [[1, x, y], { global: [1, 1, 1, 1] }] }],
      "a local size that does not divide" => [ArgumentError, /local: \[3\] does not divide global: \[4\]/,
                                              -> { [[1, x, y], { local: 3 }] }],
      "a local size too large" => [ArgumentError, /1048576 work-items/, -> { [[1, x, y], { global: 2**20, local: 2**20 }] }],
      "a local size of other rank" => [ArgumentError, /as many dimensions/, -> { [[1, x, y], { local: [1, 1] }] }],
      "an unknown keyword" => [ArgumentError, /saxpy: unknown keyword :locl.*Did you mean\?  :local/m, -> { [[1, x, y], { locl: 1 }] }],
      "a wait list of other things" => [TypeError, /after: must be an OpenCL::Event/, -> { [[1, x, y], { after: [x] }] }]
    }.each do |what, (error, message, misuse)|
      it "refuses #{what}, and changes nothing" do
        # A kernel's later launches take a shorter path than its first.
        kernel(:saxpy).call(0, x, y, global: 4)
        arguments, keywords = instance_exec(&misuse)
        expect { kernel(:saxpy).call(*arguments, global: 4, **keywords) }.to raise_error(error, message)
        expect(y.to_a).to eq([10, 20, 30, 40])
      end
    end

    it "refuses a Float for an int" do
      expect { kernel(:put).call(ints(0), 1.0, global: 1) }.to raise_error(TypeError, /put: argument 2 \(int value\) got the Float 1.0/)
    end

    it "refuses local memory beyond the device's" do
      most = OpenCL.device.local_mem_size
      expect { kernel(:group_sums).call(ints(1), ints(1), OpenCL.local(:int, most), global: 1) }
        .to raise_error(ArgumentError, /group_sums: needs \d+ bytes of local memory, but .* has #{most}/)
    end
  end
end
