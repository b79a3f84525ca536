# frozen_string_literal: true

RSpec.describe "memory" do
  let(:step) { sub_buffer_step }

  it "makes sub-buffers that share the parent's bytes and outlive it" do
    parent = OpenCL.buffer(:int, size: 3 * step)
    part = parent.sub_buffer(offset: 2 * step, size: 2)
    kernel(:put).call(part, 5, global: 2)
    expect([parent[(2 * step) - 1, 4], part.shares_memory?(parent)]).to eq([[0, 5, 5, 0], true])
    expect { parent.sub_buffer(offset: 1) }.to raise_error(ArgumentError, /byte 4.*multiple of #{step * 4}/)
    parent.release
    expect(part.to_a).to eq([5, 5])
  end

  it "makes a sub-buffer of a sub-buffer", requires: :overlapping_sub_buffers do
    expect(OpenCL.buffer(:int, 0...(3 * step)).sub_buffer(offset: step).sub_buffer(offset: step, size: 1).to_a).to eq([2 * step])
  end

  it "copies between an image and a sub-buffer", requires: :images do
    parent = OpenCL.buffer(:int, size: 2 * step)
    part = parent.sub_buffer(offset: step, size: 8)
    image = OpenCL.image(:rgba, :signed_int32, [[1, 2, 3, 4]], size: [1, 1])
    image.copy_to(part, to: 4)
    expect([parent[step + 3, 3], image.copy_from(part, offset: 1).to_a]).to eq([[0, 1, 2], [[0, 0, 0, 1]]])
  end

  it "never lets NVIDIA's driver see sub-buffers that overlap", :own_driver, :subprocess do
    result = ruby(<<~RUBY, env: layer(:pocl_is_gpu, :named_nvidia, :aborts_on_overlap))
      busy = kernels[:busy]
      state = OpenCL.buffer(:uint, [3])
      sums = [false, true, true].map do |pooled|
        OpenCL.buffer(:int, size: 64, fill: 1, pooled:) do |whole|
          64.downto(60).sum { |size| busy.call(state, 5_000_000, global: 1) || whole.sub_buffer(offset: 0, size:, &:sum) }
        end
      end
      whole = OpenCL.buffer(:int, 0...64)
      Thread.new { whole.sub_buffer(offset: 0).size }.join
      kept = [whole.sub_buffer(offset: 0, size: 32), whole.sub_buffer(offset: 32), whole.sub_buffer(offset: 32)]
      p sums, kept.map(&:first), OpenCL.device.supports?(:overlapping_sub_buffers)
      attempt { whole.sub_buffer(offset: 0, size: 33) }
    RUBY
    expect(result.lines).to match(["[310, 310, 310]", "[0, 32, 32]", "false", /UnsupportedError: .*bytes 0..132 meet one of bytes 0..128/])
  end

  it "does not wait for the release of a sub-buffer that only its caller can let go", :own_driver, :subprocess do
    result = ruby(<<~RUBY, env: layer(:pocl_is_gpu, :named_nvidia, :aborts_on_overlap), timeout: 60)
      whole = OpenCL.buffer(:int, size: 64)
      held = OpenCL.user_event
      whole.sub_buffer(offset: 0, size: 8) { |part| kernels[:put].call(part, 1, global: 8, after: held) }
      attempt { whole.sub_buffer(offset: 0, size: 9) }
      held.complete
      p whole.sub_buffer(offset: 0, size: 9).sum
    RUBY
    expect(result.lines).to match([/UnsupportedError: .*overlapping_sub_buffers/, "8"])
  end

  it "cuts a buffer into thousands of parts" do
    whole = OpenCL.buffer(:int, 0...(3000 * step))
    expect(Array.new(3000) { |index| whole.sub_buffer(offset: index * step, size: step) }.values_at(0, -1).map(&:first))
      .to eq([0, 2999 * step])
  end

  it "reads and writes beside a mapped range, and not within it" do
    buffer = OpenCL.buffer(:int, 0...4096)
    buffer.mapped(:read, offset: 0, size: 8) do
      expect([buffer[4000], buffer.fill(7, offset: 8, size: 1)[8]]).to eq([4000, 7])
      expect { buffer[7] = 0 }.to raise_error(ArgumentError, /while it is mapped/)
    end
  end

  it "keeps overlapping sub-buffers in step, whatever order they come and go in", requires: :overlapping_sub_buffers do
    for_all(25) do
      model = [0] * (4 * step)
      parts = [[OpenCL.buffer(:int, model, pooled: rand(2).zero?), 0]]
      12.times do
        start = rand(3) * step
        parts << [parts.first.first.sub_buffer(offset: start, size: rand(1..step) * rand(1..2)), start]
        parts.delete_at(rand(1...parts.size)).first.release if rand(3).zero?
        part, at = parts.sample
        part.write(model[at, part.size] = model[at, part.size].map(&:succ))
        parts.sample.then { |other, from| expect(other.to_a).to eq(model[from, other.size]) }
      end
      parts.shuffle.each { |part, _| part.release }
    end
  end

  it "reads, writes and copies rectangles" do
    grid = OpenCL.buffer(:int, 0...24)
    expect(grid.read_rect(shape: [4, 3, 2], origin: [1, 1, 0], size: [2, 1, 2]).unpack("l*")).to eq([5, 6, 17, 18])
    grid.write_rect([-1, -2], shape: [4, 6], origin: [3, 0], size: [1, 2])
    copy = grid.copy_rect_to(OpenCL.buffer(:int, size: 6), shape: [4, 6], origin: [2, 0], size: [2, 2], to: [1, 0], target_shape: [3, 2])
    expect(copy.to_a).to eq([0, 2, -1, 0, 6, -2])
    expect { grid.read_rect(shape: [4, 6], origin: [3, 0], size: [2, 1]) }.to raise_error(IndexError, /does not fit a grid/)
    expect { grid.write_rect([1], shape: [4, 6], size: [2, 1]) }.to raise_error(ArgumentError, /4 bytes for a region of 8/)
  end

  it "copies rectangles to and from a sub-buffer" do
    whole = OpenCL.buffer(:int, size: step + 4)
    part = ints(1, 2, 3, 4).copy_rect_to(whole.sub_buffer(offset: step), shape: [2, 2], origin: [1, 0], size: [1, 2])
    copy = part.copy_rect_to(ints(9, 9, 9, 9), shape: [2, 2], size: [1, 2], to: [1, 0])
    expect([whole[step, 4], copy.to_a]).to eq([[2, 0, 4, 0], [9, 2, 9, 4]])
  end

  it "holds kernels and the host to their access" do
    source = OpenCL.buffer(:float, [1], access: :read_only, host_access: :none)
    target = OpenCL.buffer(:float, size: 1, access: :write_only, host_access: :read_only)
    kernel(:saxpy).call(2, source, target, global: 1)
    expect([target.to_a, source.access]).to eq([[2.0], :read_only])
    expect { kernel(:saxpy).call(2, source, source, global: 1) }.to raise_error(ArgumentError, /argument 3 .* read-only/)
    expect { source.to_a }.to raise_error(ArgumentError, /cannot read/)
    expect { target.write([1]) }.to raise_error(ArgumentError, /cannot write/)
  end

  it "migrates without changing the contents" do
    buffer = ints(1, 2)
    expect(buffer.to_a(after: buffer.migrate(after: buffer.migrate(host: true)))).to eq([1, 2])
  end

  it "reuses pooled memory, and gives it back" do
    OpenCL::Context.open do |cl|
      cl.buffer(:int, [1] * 1000, pooled: true).release
      expect(cl.memory_usage[:pooled]).to be >= 4000
      expect { cl.buffer(:int, size: 1000, pooled: true) { |again| expect(again.to_a).to all(be_zero) } }
        .not_to(change { cl.memory_usage[:allocated] })
      expect(cl.trim.memory_usage[:pooled]).to eq(0)
    end
  end

  describe "mapped" do
    let(:buffer) { ints(1, 2, 3) }

    it "lends the contents, and takes the changes" do
      expect(buffer.mapped(:write, offset: 1) { |view| (view[0] = 7) + view[1] }).to eq(10)
      kernel(:add).call(buffer, 1, global: 3)
      expect(buffer.to_a).to eq([2, 8, 4])
    end

    it "releases the view with its block, however that ends" do
      view = nil
      expect { buffer.mapped { |lent| (view = lent) && raise("stop") } }.to raise_error("stop")
      expect { view[0] }.to raise_error(OpenCL::ReleasedError)
      expect(buffer.to_a).to eq([1, 2, 3])
    end

    it "refuses commands meanwhile, writes to a read view, and indices outside" do
      buffer.mapped(:read) do |view|
        expect { kernel(:add).call(buffer, 1, global: 3) }.to raise_error(ArgumentError, /while it is mapped/)
        expect { view[0] = 1 }.to raise_error(ArgumentError, /mapped for :read/)
        expect { view[3] }.to raise_error(IndexError)
      end
    end

    it "survives the buffer's release inside the block" do
      expect(buffer.mapped { |view| buffer.release || view.to_a }).to eq([1, 2, 3])
    end
  end

  describe "pinned" do
    it "transfers both ways, and waits before the host looks" do
      pinned = OpenCL.pinned(:int, [1, 2])
      buffer = ints(0, 0, 0).write(pinned, offset: 1)
      kernel(:add).call(buffer, 10, global: 3)
      buffer.read_async(size: 2, into: pinned, after: keep_busy)
      expect([pinned.to_a, OpenCL.pinned(:int, size: 2).to_a]).to eq([[10, 11], [0, 0]])
      expect { buffer.read(into: pinned) }.to raise_error(IndexError)
      expect { floats(1, 2).write(pinned) }.to raise_error(TypeError)
    end

    it "lives until its transfer ends" do
      buffer = ints(0, 0)
      OpenCL.pinned(:int, [4, 5]) { |pinned| buffer.write_async(pinned, after: keep_busy) }
      expect(buffer.to_a).to eq([4, 5])
    end
  end

  { svm: false, fine_svm: true }.each do |feature, fine|
    it "uses #{feature} like a buffer", requires: feature do
      shared = OpenCL.svm(:int, [1, 2, 3], fine:)
      shared.mapped { |view| view[0] = 10 }
      kernel(:add).call(shared, 1, global: 3)
      ints(7).copy_to(shared.fill(9, offset: 2), to: 1)
      expect([shared.dup.to_a, shared.copy_to(ints(0, 0, 0)).to_a, shared.read_async.to_a]).to all(eq([11, 7, 9]))
    end
  end

  it "follows pointers stored in shared virtual memory, which lives until the launch ends", requires: :svm do
    program = OpenCL.build("kernel void follow(global const ulong *to, global int *out) { out[0] = *(global int *)to[0]; }")
    target = OpenCL.svm(:int, [42])
    out = ints(0)
    OpenCL.svm(:ulong, [target.raw_handle]) { |pointer| program[:follow].call(pointer, out, global: 1, svm: target, after: keep_busy) }
    target.release
    expect(out.to_a).to eq([42])
  end

  it "passes packets through a pipe", requires: :pipes do
    program = OpenCL.build(<<~CL, options: "-cl-std=CL2.0")
      kernel void send(write_only pipe int out) { int value = get_global_id(0); write_pipe(out, &value); }
      kernel void receive(read_only pipe int in, global int *out) { int value; if (!read_pipe(in, &value)) out[value] = value; }
    CL
    pipe = OpenCL.pipe(:int, capacity: 4)
    out = ints(9, 9, 9)
    program[:send].call(pipe, global: 3)
    program[:receive].call(pipe, out, global: 3)
    expect(out.to_a).to eq([0, 1, 2])
    expect { program[:send].call(OpenCL.pipe(:double, capacity: 1), global: 1) }.to raise_error(TypeError, /pipe of double/)
  end
end
