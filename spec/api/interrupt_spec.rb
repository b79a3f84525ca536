# frozen_string_literal: true

RSpec.describe "interrupts, fibers and callbacks" do
  let(:interruption) { Class.new(Exception) } # rubocop:disable Lint/InheritException -- like Ctrl-C's, it passes a plain rescue

  # Runs +action+ again and again, interrupted at its first line or return, then its second, and so on to its end.
  # Yields after each, and gives the count.
  def interrupting(action)
    (1..2000).each do |step|
      left = step
      trace = TracePoint.new(:line, :return, :c_return, :b_return) { Thread.current.raise(interruption) if (left -= 1).zero? }
      trace.enable(target_thread: Thread.current, &action)
      return left.positive? ? step : raise("the interrupt at step #{step} was lost")
    rescue interruption
      trace.disable
      yield
    end
    raise "each interrupt makes the next run longer"
  end

  # The type checks leave these out, since their own thousands of steps would count.
  describe "an interrupt at any step", :stepwise do
    let!(:out) { ints(0) }

    it "leaves no buffer mapped" do
      steps = interrupting(-> { out.mapped { |view| view[0] = 1 } }) { expect(out.fill(2).to_a).to eq([2]) }
      expect(steps).to be > 20
    end

    it "leaves no recording open" do
      steps = interrupting(-> { OpenCL.record { out.fill(1) } }) do
        kernel(:put).call(out, 2, global: 1)
        expect([OpenCL.recording?, out.to_a]).to eq([false, [2]])
      end
      expect(steps).to be > 20
    end

    it "leaves no profile running" do
      steps = interrupting(-> { OpenCL.profile { out.fill(1) } }) { expect(OpenCL.profile { out.fill(2) }.rows.map(&:calls)).to eq([1]) }
      expect(steps).to be > 20
    end

    it "releases what a block has been given" do
      given = []
      interrupting(-> { OpenCL.buffer(:int, size: 1) { |buffer| given.push(buffer).size } }) { expect(given).to all(be_released) }
      expect(given.size).to be > 2
    end

    it "is never lost" do
      record = OpenCL.struct("Tagged", tag: :int, at: [:float, 2])
      array = OpenCL.array([1, 2, 3])
      actions = [-> { OpenCL.buffer(record, [{ tag: 1, at: [1, 2] }]).to_a }, -> { OpenCL.buffer(:int, StringIO.new("1234")) },
                 -> { OpenCL.build(answering("A + B"), define: { A: 1, B: 2.5 }) }, -> { kernel(:put).call(array, 2, global: 1) },
                 -> { array[[0, 1]].inspect }, -> { OpenCL.device(/./) }]
      expect(actions.each(&:call).map { |action| interrupting(action) { nil } }).to all(be > 2)
    end

    it "loses no read's value" do
      read = ints(1, 2).read_async
      steps = interrupting(-> { read.value }) do
        expect(read.to_a).to eq([1, 2])
        read = ints(1, 2).read_async
      end
      expect(steps).to be > 5
    end

    it "loses no later callback" do
      event = OpenCL.queue.marker.wait
      steps = interrupting(-> { event.on_complete { nil } }) do
        expect(Queue.new.tap { |calls| event.on_complete { calls << :called } }.then { |calls| Timeout.timeout(60) { calls.pop } })
          .to eq(:called)
      end
      expect(steps).to be > 5
    end
  end

  it "keeps a large read's value through an interrupt from another thread" do
    bytes = Random.bytes((simulator? ? 1 : 32) << 20)
    buffer = OpenCL.buffer(:uchar, bytes:)
    6.times do |round|
      read = buffer.read_async
      waiter = Thread.new { read.value && sleep }.tap { |thread| thread.report_on_exception = false }
      sleep 0.003 * round
      waiter.raise(interruption)
      expect { waiter.join }.to raise_error(interruption)
      expect(read.value == bytes).to be(true)
    end
  end

  it "records the commands of the block's own fiber alone" do
    mine, theirs = Array.new(2) { ints(0) }
    recorder = Fiber.new { OpenCL.record { Fiber.yield || mine.fill(1) } }.tap(&:resume)
    kernel(:add).call(theirs, 5, global: 1)
    expect([OpenCL.recording?, theirs.to_a]).to eq([false, [5]])
    recorder.resume.call
    expect(mine.to_a + theirs.to_a).to eq([1, 5])
  end

  it "runs the other callbacks after one that raises anything, or ends its thread" do
    calls = Queue.new
    event = OpenCL.queue.marker
    expect do
      [-> { raise interruption, "first" }, -> { exit }, -> { Thread.exit }, -> { throw :nowhere }].each do |misdeed|
        event.on_complete { misdeed.call }.on_complete { calls << :called }
      end
      expect(Timeout.timeout(60) { Array.new(4) { calls.pop } }).to eq([:called] * 4)
    end.to output(/an on_complete block raised .*first/).to_stderr
  end
end
