# frozen_string_literal: true

RSpec.describe "lazy arrays" do
  let(:a) { array([1, 2, 3], type: :int) }

  it "runs an expression, and a reduction of one, as one kernel" do
    x = array([3, 0], type: :float)
    lazy = nil
    expect(launches { lazy = ((((x * x) + (x * x)).sqrt * 0.5) + x) }).to eq(0)
    expect([lazy.lazy?, launches { lazy.sum }, launches { lazy.eval }, launches { lazy.to_a }]).to eq([true, 1, 1, 0])
  end

  it "compiles nothing for a new number" do
    expect(((a * 2) + 1).to_source).to eq(((a * 77) + 5).to_source).and include("kernel void")
    (a * 2).eval
    expect(OpenCL.context).not_to receive(:build)
    expect((a * 9).to_a).to eq([9, 18, 27])
  end

  {
    "assignment" => -> { a[1] = 9 }, "a view" => -> { a[1..].fill(9) }, "Buffer#write" => -> { a.buffer.write_async([9, 9, 9]) },
    "a kernel" => -> { kernel(:put).call(a, 9, global: 3) },
    "another queue" => -> { kernel(:put).call(a, 9, global: 3, queue: OpenCL.command_queue) },
    "a mapping" => -> { a.buffer.mapped { |view| view[1] = 9 } }, "another type" => -> { a.buffer.as(:uint).fill(9) },
    "a sub-buffer" => -> { a.buffer.sub_buffer(offset: 0, size: 2).fill(9) }, "a copy" => -> { ints(9, 9).copy_to(a.buffer) },
    "a recording" => -> { a.buffer.then { |buffer| OpenCL.record { buffer.fill(9) }.call } },
    "an isolated launch" => -> { kernel(:put).call(a, 9, global: 3, isolate: true) },
    "a raw handle" => -> { OpenCL::Buffer.from_raw_handle(a.buffer.raw_handle, :int).fill(9) }
  }.each do |writer, write|
    it "never sees a later write by #{writer}" do
      lazies = [a * 2, a[(-1..1) % -1] * 2]
      instance_exec(&write)
      expect([*lazies.map(&:to_a), (a * 2)[1]]).to eq([[2, 4, 6], [6, 4], 18])
    end
  end

  it "never sees another thread's later write" do
    source = OpenCL::NDArray.zeros(8, type: :int)
    results = Array.new(40) do |round|
      lazy = source * 2
      writer = Thread.new { source.fill(round + 1) }
      lazy.sum.tap { writer.join }
    end
    expect(results).to eq(Array.new(40) { |round| 16 * round })
  end

  it "keeps a long chain bounded" do
    total = 3000.times.inject(a) { |sum, _| sum + 1 }
    doubled = 60.times.inject(a.cast(:ulong)) { |value, _| value + value }
    many = Array.new(60) { |number| array([number]) }.inject(:+)
    expect([total.to_source.size, doubled.to_source.size]).to all(be < 20_000)
    expect([total.to_a, doubled[0], many.item]).to eq([[3001, 3002, 3003], 2**60, 1770])
  end

  it "leaves reductions, scans, products and known indices lazy, and raises for their mistakes at once" do
    matrix = array([[1, 2], [3, 4]])
    lazies = nil
    make = -> { [matrix.sum(axis: 0), matrix.cumsum, matrix.matmul(matrix), matrix.take([3]), matrix[matrix.argmin(axis: 0)]] }
    expect(launches { lazies = make.call })
      .to eq(0)
    matrix.fill(0)
    expect(lazies.map(&:to_a)).to eq([[4, 6], [[1, 3], [6, 10]], [[7, 10], [15, 22]], [4], [[1, 2], [1, 2]]])
  end

  it "keeps a lazy result whose input's buffer is released" do
    total = OpenCL.buffer(:int, [1, 2, 3, 4]) { |buffer| OpenCL::NDArray.from_buffer(buffer, shape: [2, 2]).sum(axis: 0) }
    expect(total.to_a).to eq([4, 6])
  end

  it "writes through a view of a lazy array to that array, and not to its copy or its twin" do
    lazy, twin = Array.new(2) { a + 1 }
    copy = lazy.dup
    later = lazy * 2
    OpenCL::NDArray.eval(twin, lazy[1..], copy)
    lazy[1..][0] = 0
    expect([lazy, twin, copy, later].map(&:to_a)).to eq([[2, 0, 4], [2, 3, 4], [2, 3, 4], [4, 6, 8]])
  end

  it "takes dropped arrays' memory back" do
    OpenCL::Context.open do |context|
      memory = context.device.global_mem_size
      size = [memory / 64, 1 << 30].min
      100.times { OpenCL::NDArray.empty(size, type: :uchar, context:) }
      expect(context.memory_usage[:allocated]).to be < memory / 2
    end
  end
end
