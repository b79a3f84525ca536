# frozen_string_literal: true

RSpec.describe "what arrays take" do
  # The kernels that the block has a new context build.
  def kernels_built
    OpenCL::Context.open do |context|
      sources = []
      allow(context).to receive(:build).and_wrap_original do |build, source, **options|
        sources << source
        build.call(source, **options)
      end
      yield context
      sources.sum { |source| source.scan("kernel void").size }
    end
  end

  def copied_bytes(&) = OpenCL.profile(&)["copy"]&.bytes || 0

  def in_use(context) = context.memory_usage.then { |it| it[:allocated] - it[:pooled] }

  it "settles a loop without eval into a few kernels" do
    lorenz = ->(x, y, z) { [x + ((y - x) * 0.1), y + (((x * (28 - z)) - y) * 0.01), z + (((x * y) - (z * 2.66)) * 0.01)] }
    spring = ->(place, speed) { ((speed * 0.9) + 0.1).then { |faster| [place + faster, faster] } }
    counts = [lorenz, spring].map do |step|
      kernels_built do |context|
        state = 300.times.inject(Array.new(step.arity) { context.array([0.5] * 8, type: :float) }) { |values, _| step.call(*values) }
        expect(state.first[0]).to be_within(0.05).of(300.times.inject([0.5] * step.arity) { |values, _| step.call(*values) }.first)
      end
    end
    expect(counts).to all(be <= 5)
  end

  it "plans a program on a thousand shapes with thirty kernels at most" do
    random = Random.new(1)
    storage = OpenCL::NDArray.empty(400 * 400)
    kernels = Array.new(1000) do
      rows, depth, columns = Array.new(3) { random.rand(1..400) }
      x, weights = [[rows, depth], [depth, columns]].map { |shape| storage[0...shape.inject(:*)].reshape(shape) }
      powers = x.matmul(weights).tanh.then { |it| (it - it.max(axis: 1, keepdims: true)).exp }
      source = (powers / powers.sum(axis: 1, keepdims: true)).to_source
      source.gsub(/orb\d+_/, "orb_").split(/^}\n(?=#undef|static|\n|\z)/).grep(/kernel .*void/)
    end
    expect(kernels.flatten.uniq.size).to be_between(3, 30)
  end

  it "collects the young once at most for an evaluation, however many buffers it takes", :subprocess, unless: simulator? do
    script = <<~RUBY
      results = -> { Array.new(4) { |value| OpenCL::NDArray.full([2**24], value) * 2 } }
      kept = OpenCL::NDArray.eval(*results.call)
      lazies = results.call
      GC.start
      before = GC.stat(:minor_gc_count)
      OpenCL::NDArray.eval(*lazies)
      p GC.stat(:minor_gc_count) - before <= 1, (kept + lazies).map { |array| array[-1] }
    RUBY
    expect(ruby(script).lines).to eq(["true", ([0.0, 2.0, 4.0, 6.0] * 2).inspect])
  end

  it "keeps its kernels within a limit in bytes", :subprocess do
    script = <<~RUBY
      builds = 0
      OpenCL.context.singleton_class.prepend(Module.new { define_method(:build) { |*all, **more| super(*all, **more).tap { builds += 1 } } })
      x = OpenCL.array([1, 4], type: :float)
      p Array.new(2) { %i[sqrt abs -@].map { |name| x.send(name).to_a } }.uniq, builds
    RUBY
    outputs = [nil, "0.1"].map { |limit| ruby(script, env: { "OPENCL_RB_KERNEL_CACHE_LIMIT" => limit }).lines }
    expect(outputs).to eq(%w[3 6].map { |builds| ["[[[1.0, 2.0], [1.0, 4.0], [-1.0, -4.0]]]", builds] })
  end

  describe "in a write" do
    let(:matrix) { OpenCL::NDArray.ones(200, 200) }

    it "copies nothing for a value that has been evaluated, or that reads other elements" do
      done = (matrix + 1).eval
      others = [matrix[true, 1] * 2, matrix[5] * 2]
      expect([copied_bytes { matrix[0, 0] = 7 }, launches { matrix[1, 0] = 7 }]).to eq([0, 0])
      expect([done[0, 0], *others.map(&:sum)]).to eq([2, 400, 400])
    end

    it "copies a column or a row for a value that reads only that, even over a user's buffer" do
      matrix.buffer
      row = matrix[3] + 1
      expect([copied_bytes { matrix.buffer.fill(2, offset: 800, size: 1) }, copied_bytes { matrix[3, 0] = 2 }]).to eq([0, 800])
      expect([copied_bytes { 9.times { |column| matrix[true, column] *= 2 } }, row.sum, matrix.sum]).to eq([0, 400, 41_804])
    end

    it "gives a stencil new memory, and copies only its border" do
      before = matrix * 1
      inside = (matrix[..-3, 1..-2] + matrix[2.., 1..-2]) * 2
      expect(copied_bytes { matrix[1..-2, 1..-2] = inside }).to eq(0)
      expect([matrix.sum, matrix[0].sum, before.sum]).to eq([40_000 + (3 * 198 * 198), 200, 40_000])
    end
  end

  describe "of memory" do
    # A thread of its own leaves nothing on this one's stack for the GC to find.
    def apart(&) = Thread.new(&).value.tap { GC.start }

    it "gives a result the buffer of an input that nothing else holds, and no other" do
      OpenCL::Context.open do |context|
        kept = OpenCL::NDArray.ones(70_000, context:)
        lazies = apart { [(kept.dup * 2) + 1, kept * 3] }
        growth = lazies.map do |lazy|
          before = context.memory_usage[:allocated]
          lazy.eval
          context.trim.memory_usage[:allocated] - before
        end
        expect([growth.map(&:positive?), *lazies.map(&:sum), kept.sum]).to eq([[false, true], 210_000, 210_000, 70_000])
      end
    end

    it "does not let small lazy results keep all their inputs", unless: simulator? do
      OpenCL::Context.open do |context|
        size = gpu? ? context.device.global_mem_size / 1024 / 4 : 2**21
        totals = Array.new(160) { |batch| OpenCL::NDArray.full([4, size / 4], batch, context:).max(axis: 1) }
        GC.start
        expect(in_use(context)).to be < 160 * size * 4 / 2
        expect(totals.map { |total| total[0] }).to eq([*0...160])
      end
    end
  end
end
