# frozen_string_literal: true

RSpec.describe OpenCL::StructType do
  let(:body) { OpenCL.struct("Body", tag: :char, at: :float3, mass: :double) }
  let(:pair) { OpenCL.struct("Pair", id: :short, bodies: [body, 2], grid: [:uchar, 2, 3]) }
  let(:sun) { { tag: 1, at: [1.0, 2.0, 3.0], mass: 4.0 } }

  def taker(declaration) = OpenCL.build("#{declaration}\nkernel void take(global Body *bodies) { bodies[0].tag = 9; }")[:take]

  it "lays fields out as C does" do
    expect(body).to have_attributes(bytesize: 48, alignment: 16, offsets: { tag: 0, at: 16, mass: 32 })
    expect(pair).to have_attributes(bytesize: 128, offsets: { id: 0, bodies: 16, grid: 112 })
  end

  it "fills buffers with Hashes" do
    buffer = OpenCL.buffer(body, size: 5, fill: sun)
    buffer[1] = body.new(**sun, mass: 8)
    expect([buffer[0], buffer.map { |each| each[:mass] }]).to eq([sun, [4, 8, 4, 4, 4]])
  end

  it "passes nested structs and arrays, by pointer and by value", requires: :double do
    merge = OpenCL.build(<<~CL)[:merge]
      #{pair.to_source}#{body.to_source}
      kernel void merge(global Pair *pair, Body extra) { pair->bodies[1].mass += extra.mass + extra.at.z; pair->grid[1][2] += extra.tag; }
    CL
    buffer = OpenCL.buffer(pair, [{ id: 1, bodies: [sun, sun], grid: [[1, 2, 3], [4, 5, 6]] }])
    [body.new(sun), sun].each { |extra| merge.call(buffer, extra, global: 1) }
    expect(buffer.to_a).to eq([{ id: 1, bodies: [sun, { **sun, mass: 18 }], grid: [[1, 2, 3], [4, 5, 8]] }])
    expect { merge.call(floats(1), sun, global: 1) }.to raise_error(TypeError, /argument 1 .* buffer of float/)
    expect { merge.call(buffer, 1, global: 1) }.to raise_error(TypeError, /argument 2/)
  end

  {
    "typedef struct __attribute__((packed)) { char tag; float3 at; double mass; } Body;" => /at is at byte 16 in Ruby but 1 on/,
    "typedef struct { char tag; float3 at; long mass; } Body;" => /mass is double in Ruby but long on/,
    "typedef struct { char tag; float3 at; double weight; } Body;" => /mass/,
    "typedef struct { char tag; float3 at; double mass, more[3]; } Body;" => /48 bytes in Ruby but 64/
  }.each do |declaration, difference|
    it "refuses #{declaration}", requires: :double do
      buffer = OpenCL.buffer(body, [sun])
      expect { taker(declaration).call(buffer, global: 1) }.to raise_error(TypeError, /take: argument 1 .*#{difference}/)
      expect(buffer.to_a).to eq([sun])
    end
  end

  # NVIDIA's compiler takes the name all the same.
  it "may be named queue_t, as OpenCL C 1.2 leaves that name free", unless: gpu? do
    type = OpenCL.struct("queue_t", head: :int)
    out = ints(0)
    OpenCL.build("#{type.to_source} kernel void head(queue_t queue, global int *out) { *out = queue.head; }")[:head]
          .call({ head: 3 }, out, global: 1)
    expect(out.to_a).to eq([3])
  end

  it "stays checked in a dump without source", requires: :double do
    take = OpenCL.load_program(taker(body.to_source).program.dump(source: false))[:take]
    buffer = OpenCL.buffer(body, [sun])
    take.call(buffer, global: 1)
    expect(buffer[0][:tag]).to eq(9)
    expect { take.call(OpenCL.buffer(OpenCL.struct("Other", tag: :int), size: 1), global: 1) }
      .to raise_error(OpenCL::UnsupportedError, /cannot be checked/)
  end

  it "names the field at fault" do
    expect { body.new(tag: 1, at: [1, 2, 3]) }.to raise_error(ArgumentError, /Body.mass is missing/)
    expect { body.new(**sun, mas: 1) }.to raise_error(ArgumentError, /no field :mas/)
    expect { OpenCL.buffer(body, [sun, { **sun, tag: 300 }]) }.to raise_error(RangeError, /element 1: Body.tag got 300/)
    expect { OpenCL.struct("a b", x: :int) }.to raise_error(ArgumentError, /C identifier/)
  end
end
