# frozen_string_literal: true

RSpec.describe OpenCL::Buffer do
  limits = {
    char: [-128, 127], uchar: [0, 255], short: [-32_768, 32_767], ushort: [0, 65_535], int: [-(2**31), (2**31) - 1],
    uint: [0, (2**32) - 1], long: [-(2**63), (2**63) - 1], ulong: [0, (2**64) - 1], half: [2.0**-24, 65_504.0],
    float: [2.0**-149, -Float::INFINITY], double: [Float::MIN, -Float::MAX]
  }

  limits.each do |scalar, (first, second)|
    it "keeps the limits of #{scalar} and its vectors" do
      expect(OpenCL.buffer(scalar, [first, second]).to_a).to eql([first, second])
      [2, 3, 4, 8, 16].each do |lanes|
        vectors = [[first, second].cycle.first(lanes), [second] * lanes]
        expect(OpenCL.buffer(:"#{scalar}#{lanes}", vectors).to_a).to eql(vectors)
        expect(OpenCL.buffer(:"#{scalar}#{lanes}", size: 3, fill: vectors.first).to_a).to eql([vectors.first] * 3)
      end
    end
  end

  it "lays values out as OpenCL C does" do
    expect(OpenCL.buffer(:float3, [[1, 2, 3]])).to have_attributes(bytesize: 16, size: 1, type: :float3, read: [1, 2, 3, 0].pack("f*"))
    expect(OpenCL.buffer(:half, [1, -2]).read).to eq([0x3C00, 0xC000].pack("S*"))
    expect(OpenCL.buffer(:double, [1/4r, 10**30, -0.0, Float::NAN]).read).to eq([0.25, 1e30, -0.0, Float::NAN].pack("d*"))
  end

  it "converts long Arrays of Floats as pack and unpack do" do
    for_all(20) do |random|
      floats = Random.bytes(4 * 5000).unpack("f*").map { |float| float.nan? ? 0.0 : float * random.choose(1, 0.3, 1e-50) }
      random.range(0, 3).times { floats[rand(5000)] = random.choose(-0.0, 0.0, 7, Float::INFINITY, 1e-300) }
      buffer = OpenCL.buffer(:float, floats)
      expect([buffer.read == floats.pack("f*"), buffer.to_a.pack("d*") == buffer.read.unpack("f*").pack("d*")]).to eq([true, true])
    end
  end

  it "starts as zeros, a fill, bytes or a Range" do
    expect([OpenCL.buffer(:int, size: 2), OpenCL.buffer(:int, size: 2, fill: 7), OpenCL.buffer(:uchar, bytes: "é"),
            OpenCL.buffer(:int, 1..2)].map(&:to_a))
      .to eq([[0, 0], [7, 7], [195, 169], [1, 2]])
    expect(OpenCL.buffer(:void, bytes: "raw").read).to eq("raw").and have_attributes(encoding: Encoding::BINARY)
  end

  it "reads, writes, fills and copies parts" do
    buffer = ints(0, 1, 2, 3, 4, 5)
    buffer.write([10], offset: 1).write([20].pack("l"), offset: 2).fill(9, offset: 4, size: 1)
    buffer[-1] = 50
    expect([buffer.to_a, buffer[1], buffer[-2..], buffer[1, 2], buffer.read(offset: 5)])
      .to eq([[0, 10, 20, 3, 9, 50], 10, [9, 50], [10, 20], [50].pack("l")])
    expect(buffer.copy_to(ints(0, 0, 0), offset: 1, size: 2, to: 1).to_a).to eq([0, 10, 20])
    expect(buffer.sum).to eq(92)
  end

  it "shares bytes through as, and not through dup" do
    buffer = floats(1)
    copy = buffer.dup
    buffer.as(:uint).write([0x4000_0000])
    expect([buffer.to_a, copy.to_a]).to eq([[2.0], [1.0]])
    expect(buffer.as(:uint)).to eq(buffer).and have_attributes(hash: buffer.hash)
    expect(copy).not_to eq(buffer)
  end

  it "may be empty" do
    empty = OpenCL.buffer(:int, [])
    expect([empty.to_a, empty.read, empty.fill(1).write([]).dup.size, empty.read_async.value, empty.mapped(&:to_a)])
      .to eq([[], "", 0, "", []])
    expect(empty.write_async("").wait).to be_complete
  end

  it "moves Strings of several chunks whole, at odd offsets" do
    bytes = Random.new(1).bytes((37 << 20) + 5)
    OpenCL.buffer(:uchar, size: bytes.bytesize + 3) do |buffer|
      buffer.write(bytes, offset: 3)
      expect(buffer.read(offset: 2) == "\0".b + bytes).to be(true)
    end
  end

  it "addresses bytes beyond 32 bits" do
    skip "the device cannot allocate 4 GiB" if OpenCL.device.max_mem_alloc_size < (2**32) + 8
    OpenCL.buffer(:uchar, size: (2**32) + 8, fill: nil) do |buffer|
      buffer.fill(9).write([1], offset: 3).write([3], offset: (2**32) + 3)
      buffer.fill(5, offset: (2**32) + 5).copy_to(buffer, offset: 3, size: 1, to: (2**32) + 6)
      expect([buffer[3, 2], buffer[(2**32) + 3, 5], buffer.size]).to eq([[1, 9], [3, 9, 5, 1, 5], (2**32) + 8])
    end
  end

  [2, 1 << 20].each do |size|
    it "transfers #{size} elements asynchronously, whatever then happens to the String" do
      buffer = OpenCL.buffer(:uchar, size:)
      bytes = "a".b * size
      written = buffer.write_async(bytes, after: keep_busy)
      bytes.replace("b" * size)
      read = buffer.read_async(after: written)
      buffer.fill(0).release
      GC.start
      expect([read.value == "a" * size, read.to_a.first]).to eq([true, 97])
    end
  end

  it "orders its commands between the default queue and another" do
    state = OpenCL.buffer(:uint, [0])
    OpenCL.command_queue do |queue|
      keep_busy(state, queue:)
      expect(state[0]).to be_odd
      keep_busy(state)
      state.fill(4)
      expect(state.to_a(queue:)).to eq([4])
    end
  end

  it "keeps a snapshot's contents through a later write" do
    buffer = ints(1, 2, 3)
    snapshot = buffer.snapshot(offset: 1)
    expect(snapshot).to have_attributes(copied?: false, place: [buffer, 1])
    buffer.fill(0)
    copy, offset = snapshot.place
    expect(copy.to_a(offset:, size: 2)).to eq([2, 3])
  end

  describe "refusing bad input" do
    let(:buffer) { ints(1, 2, 3) }

    {
      "a Float for an int" => [TypeError, /element 1 got the Float 2.5/, ->(b) { b.write([9, 2.5]) }],
      "nil" => [TypeError, /element 1 got nil/, ->(b) { b.write([9, nil]) }],
      "a number out of range" => [RangeError, /element 1 got 2147483648.*-2147483648..2147483647/, ->(b) { b.write([9, 2**31]) }],
      "a huge number" => [RangeError, /outside int's range/, ->(b) { b.fill(10**40) }],
      "too much" => [IndexError, /2 elements at offset 2 pass the end of a buffer of 3/, ->(b) { b.write([9, 9], offset: 2) }],
      "a read past the end" => [IndexError, /offset 4/, ->(b) { b.read(offset: 4) }],
      "an index outside" => [IndexError, /index -4/, ->(b) { b[-4] }],
      "part of an element" => [ArgumentError, /5 bytes are not a whole number of int/, ->(b) { b.write("12345") }],
      "a negative offset" => [ArgumentError, /offset: cannot be negative/, ->(b) { b.fill(0, offset: -1) }],
      "an overlapping copy" => [ArgumentError, /overlap/, ->(b) { b.copy_to(b, size: 2, to: 1) }],
      "a copy from another type" => [TypeError, /between float and int/, ->(b) { OpenCL.buffer(:float, [1]).copy_to(b) }],
      "an unknown keyword" => [ArgumentError, /:ofset.*Did you mean\?  :offset/m, ->(b) { b.write([9], ofset: 1) }],
      "a negative size" => [ArgumentError, /negative/, ->(_) { OpenCL.buffer(:int, size: -1) }],
      "an overflowing size" => [RangeError, /overflows/, ->(_) { OpenCL.buffer(:int, size: 2**62) }],
      "an unknown type" => [ArgumentError, /:flaot.*Did you mean\?  :float/m, ->(_) { OpenCL.buffer(:flaot, [1]) }],
      "a short vector" => [ArgumentError, /element 0 got 2 numbers, but float3 takes 3/, ->(_) { OpenCL.buffer(:float3, [[1, 2]]) }],
      "a float that overflows" => [RangeError, /too large for float/, ->(_) { OpenCL.buffer(:float, [1e39]) }],
      "values of void" => [TypeError, /void has no Ruby values/, ->(b) { b.as(:void).to_a }],
      "more than the device has" => [OpenCL::AllocationError, /cannot allocate/, ->(_) { OpenCL.buffer(:int, size: 2**50) }]
    }.each do |what, (error, message, misuse)|
      it "refuses #{what}, and changes nothing" do
        expect { misuse.call(buffer) }.to raise_error(error, message)
        expect(buffer.to_a).to eq([1, 2, 3])
      end
    end
  end
end
