# frozen_string_literal: true

require "fiddle"
require "stringio"

RSpec.describe "data in and out" do
  around do |example|
    experimental = Warning[:experimental]
    Warning[:experimental] = false
    example.run
    Warning[:experimental] = experimental
  end

  it "takes and fills an IO::Buffer" do
    memory = IO::Buffer.new(8)
    memory.set_string([1, 2].pack("l*"))
    buffer = OpenCL.buffer(:int, memory)
    kernel(:add).call(buffer, 1, global: 2)
    expect(buffer.read(into: memory).get_string.unpack("l*")).to eq([2, 3])
    expect { ints(1, 2, 3).read(into: memory) }.to raise_error(IndexError)
  end

  it "streams a file in and out, in bounded pieces" do
    bytes = Random.new(2).bytes((17 << 20) + 4)
    sink = StringIO.new("".b)
    allow(sink).to receive(:write).and_call_original
    File.open("#{folder_of({ "data" => bytes })}/data", "rb") { |file| OpenCL.buffer(:int, file) { |buffer| buffer.read(into: sink) } }
    expect(sink.string == bytes).to be(true)
    expect(sink).to have_received(:write).twice
  end

  it "reads a pipe of unknown length" do
    IO.pipe do |reader, writer|
      writer.write([1, 2, 3].pack("s*"))
      writer.close
      expect(OpenCL.buffer(:short, bytes: reader).to_a).to eq([1, 2, 3])
    end
    expect { ints(1).write(StringIO.new("12345678")) }.to raise_error(IndexError)
  end

  it "takes any MemoryView exporter, with its type, shape and strides" do
    expect(OpenCL.buffer(:short, Fiddle::Pointer[[1, 2].pack("s*")]).to_a).to eq([1, 2])
    OpenCL.buffer(:float3, [[1, 2, 3], [4, 5, 6]]).mapped do |view|
      expect(OpenCL.array(view)).to have_attributes(type: :float, to_a: [[1, 2, 3], [4, 5, 6]])
      expect { OpenCL.buffer(:int, view) }.to raise_error(TypeError, /float data for a buffer of int/)
    end
  end

  it "exports a MemoryView that keeps the mapping alive" do
    buffer = floats(1, 2)
    exported = buffer.mapped(:read) { |view| Fiddle::MemoryView.new(view) }
    expect(exported).to have_attributes(format: "f", shape: [2], readonly?: true)
    expect(exported[1]).to eq(2.0)
    expect { buffer.fill(0) }.to raise_error(ArgumentError, /MemoryView/)
    exported.release
    expect(buffer.fill(3).to_a).to eq([3, 3])
  end

  it "hands handles out and takes them in, retaining them" do
    original = ints(1, 2)
    twin = OpenCL::Buffer.from_raw_handle(original.raw_handle, :int)
    expect(twin).to eq(original).and have_attributes(hash: original.hash)
    original.release
    event = kernel(:add).enqueue(twin, 1, global: 2, queue: OpenCL::CommandQueue.from_raw_handle(OpenCL.queue.raw_handle))
    expect(twin.to_a(after: OpenCL::Event.from_raw_handle(event.raw_handle))).to eq([2, 3])
    expect(OpenCL::Program.from_raw_handle(Kernels.program.raw_handle).kernel_names).to include("saxpy")
    expect(OpenCL::Device.from_raw_handle(OpenCL.device.raw_handle)).to eq(OpenCL.device)
  end

  it "takes another library's context, and refuses a handle of a different one" do
    OpenCL::Context.open do |cl|
      twin = OpenCL::Context.from_raw_handle(cl.raw_handle)
      expect([twin, twin.buffer(:int, [4]).to_a]).to eq([cl, [4]])
      twin.release
      expect { OpenCL::Buffer.from_raw_handle(cl.buffer(:int, [1]).raw_handle, :int) }.to raise_error(ArgumentError, /another context/)
    end
  end
end
