# frozen_string_literal: true

RSpec.describe OpenCL::Event do
  after { OpenCL.finish }

  it "has a status, a command and, on a profiling queue, times" do
    OpenCL.command_queue(profiling: true) do |queue|
      event = keep_busy(queue:)
      expect(%i[queued submitted running]).to include(event.status)
      expect(event.wait).to have_attributes(status: :complete, command: :kernel, duration: be_positive)
      expect(event.profile.values_at(:queued, :started, :ended)).to satisfy { |times| times == times.sort }
    end
  end

  it "says how to get times", unless: simulator? do
    expect { OpenCL.queue.marker.duration }.to raise_error(ArgumentError, /profiling: true/)
  end

  it "completes for a loop that only polls" do
    event = kernel(:put).enqueue(ints(0), 1, global: 1)
    expect(eventually { event.complete? }).to be(true)
  end

  it "obeys timeout: and Timeout in each kind of wait, and goes on" do
    state = OpenCL.buffer(:uint, [2])
    event = Array.new(3) { keep_busy(state) }.last
    expect { event.wait(timeout: 0.01) }.to raise_error(OpenCL::TimeoutError, /0.01 s/)
    expect { OpenCL.finish(timeout: 0) }.to raise_error(OpenCL::TimeoutError)
    expect { OpenCL.wait(event, timeout: 0.01) }.to raise_error(OpenCL::TimeoutError, /1 of 1 events/)
    [-> { event.wait }, -> { state.to_a }, -> { state.mapped(&:to_a) }].each do |wait|
      expect { Timeout.timeout(0.02) { wait.call } }.to raise_error(Timeout::Error)
    end
    expect(state[0]).to be_odd
  end

  it "lets other threads run during a wait" do
    event = keep_busy
    seen = Thread.new { sleep(0.02) && event.status }
    event.wait
    expect(seen.value).not_to eq(:complete)
  end

  it "yields to a Fiber scheduler", :subprocess, if: RUBY_VERSION < "3.2" || Gem::Specification.find_all_by_name("async", ">= 2").any? do
    result = ruby(<<~RUBY)
      require "async"
      state = OpenCL.buffer(:uint, [3])
      busy = kernels[:busy]
      Async do |task|
        event = busy.enqueue(state, #{Kernels.rounds}, global: 1)
        task.async { state.to_a && puts("read") }
        task.async { event.wait && puts("waited") }
        task.async { puts "meanwhile" }
      end
    RUBY
    expect(result.lines).to start_with("meanwhile").and contain_exactly("meanwhile", "read", "waited")
  end

  it "orders an out-of-order queue by wait lists, barriers and markers", requires: :out_of_order do
    out = ints(0)
    OpenCL.command_queue(out_of_order: true) do |queue|
      first = kernel(:put).enqueue(out, 1, global: 1, queue:, after: keep_busy(queue:))
      kernel(:add).call(out, 10, global: 1, queue:, after: first)
      queue.barrier
      kernel(:add).call(out, 100, global: 1, queue:)
      expect(OpenCL.wait(first, queue.flush.marker)).to all(be_complete)
      expect([out.to_a, queue.out_of_order?]).to eq([[111], true])
    end
  end

  it "runs on_complete blocks on a Ruby thread, where they may use OpenCL" do
    results = Queue.new
    20.times do |index|
      out = ints(0)
      kernel(:put).enqueue(out, index, global: 1).on_complete { |event| results << [event.status, out[0], Thread.current] }
    end
    GC.start
    statuses, values, threads = Timeout.timeout(30) { Array.new(20) { results.pop } }.transpose
    expect([statuses.uniq, values.sort]).to eq([[:complete], [*0...20]])
    expect(threads).not_to include(Thread.current)
  end

  it "runs an event's blocks in the order that they were given, whenever it ends" do
    out = ints(0)
    100.times do
      calls = Queue.new
      event = kernel(:put).enqueue(out, 1, global: 1)
      20.times { |number| event.on_complete { calls << number } }
      expect(Timeout.timeout(60) { Array.new(20) { calls.pop } }).to eq([*0...20])
    end
  end

  it "reports a block that raises, and runs the next" do
    done = Queue.new
    expect do
      OpenCL.queue.marker.on_complete { raise "in the block" }.on_complete { done << true }
      Timeout.timeout(30) { done.pop }
    end.to output(/on_complete block raised.*in the block/).to_stderr
  end

  describe OpenCL::UserEvent, requires: :user_events do
    let(:gate) { OpenCL.user_event }
    let(:out) { ints(0) }

    it "holds any number of commands back" do
      event = kernel(:add).enqueue(out, 1, global: 1, after: gate)
      Timeout.timeout(60) { 2000.times { kernel(:add).call(out, 1, global: 1) } }
      expect { event.wait(timeout: 0.05) }.to raise_error(OpenCL::TimeoutError)
      gate.complete
      expect(out.to_a).to eq([2001])
      expect { gate.complete }.to raise_error(ArgumentError, /already ended/)
    end

    it "does not hold back the marker of an earlier event, on an out-of-order queue", requires: %i[user_events out_of_order] do
      queue = OpenCL.command_queue(out_of_order: true)
      done = kernel(:put).enqueue(ints(0), 1, global: 1, queue:).wait
      held = kernel(:put).enqueue(out, 1, global: 1, queue:, after: gate)
      expect([queue.marker(after: done).wait(timeout: 60).status, held.complete?]).to eq([:complete, false])
      gate.complete
    end

    it "does not hold a build back" do
      kernel(:put).call(out, 1, global: 1, after: gate)
      expect(OpenCL.build(answering(1), cache: false, timeout: 60).kernel_names).to eq(["answer"])
      gate.complete
    end

    it "fails what waits for it, which raises at the next wait, once" do
      kernel(:put).call(out, 1, global: 1, after: gate)
      gate.fail(-5)
      expect { OpenCL.finish }
        .to raise_error(OpenCL::DriverError) { |error| expect(error).to have_attributes(code: -5, status: :CL_OUT_OF_RESOURCES) }
      expect(out.to_a).to eq([pocl? ? 1 : 0])
      expect { kernel(:put).call(out, 1, global: 1, after: gate) }.to raise_error(OpenCL::DriverError)
    end

    it "fails a command between others, and the queue goes on" do
      state = OpenCL.buffer(:uint, [3])
      50.times do
        gate = OpenCL.user_event
        kernel(:busy).call(state, 300_000, global: 1)
        held = kernel(:put).enqueue(out, 1, global: 1, after: gate)
        2.times { kernel(:put).call(out, 2, global: 1) }
        gate.fail
        expect { OpenCL.finish(timeout: 60) }.to raise_error(OpenCL::DriverError)
        expect(held.status).to eq(:failed)
      end
      expect(out.fill(4).to_a).to eq([4])
    end

    it "leaves the commands alone that do not wait for it, before its failure and after" do
      others = Array.new(3) { OpenCL.buffer(:int, size: 1) }
      queue = OpenCL.command_queue
      kernel(:put).call(out, 1, global: 1, after: gate)
      kernel(:put).call(others[0], 2, global: 1)
      kernel(:add).call(others[0], 1, global: 1, queue:)
      others[1].write_async([4])
      gate.fail
      others[2].fill(5)
      expect { OpenCL.finish }.to raise_error(OpenCL::DriverError)
      expect(others.flat_map(&:to_a)).to eq([3, 4, 5])
    end

    it "keeps the commands behind it in their queue's order" do
      state = OpenCL.buffer(:uint, [3])
      kernel(:busy).call(state, 300_000, global: 1)
      kernel(:put).call(out, 1, global: 1)
      later = OpenCL.user_event
      [gate, nil, gate, later, nil].each_with_index do |after, index|
        index.even? ? kernel(:add).call(out, 1 << index, global: 1, after:) : kernel(:put).call(out, index, global: 1, after:)
      end
      [later, gate].each(&:complete)
      expect(out.to_a).to eq([19])
    end

    { complete: "runs every kind of command once it completes", fail: "cancels every kind of command" }.each do |ending, title|
      it title, requires: %i[user_events images] do
        image, source = Array.new(2) { OpenCL.image(:r, :signed_int32, [7], size: [1, 1]) }
        buffers = Array.new(7) { ints(0) }
        images = Array.new(3) { image.dup.fill(0) }
        [->(it) { it.fill(7, after: gate) }, ->(it) { ints(7).copy_to(it, after: gate) }, ->(it) { it.write_async([7], after: gate) },
         ->(it) { it.write_async(OpenCL.pinned(:int, [7]), after: gate) }, ->(it) { source.copy_to(it, after: gate) },
         ->(it) { ints(7).copy_rect_to(it, shape: [1, 1], size: [1, 1], after: gate) },
         ->(it) { kernel(:put).call(it, 7, global: 1, after: OpenCL.queue.marker(after: gate)) }].zip(buffers) { |act, it| act[it] }
        [[:fill, 7], [:copy_from, ints(7)]].zip(images) { |call, it| it.public_send(*call, after: gate) }
        source.copy_to(images.last, after: gate)
        GC.start
        gate.public_send(ending)
        expect { OpenCL.finish }.to raise_error(OpenCL::DriverError) if ending == :fail
        expect([*buffers, *images].flat_map(&:to_a)).to eq([ending == :fail && !pocl? ? 0 : 7] * 10)
      end
    end

    it "leaves a command its own kind and times" do
      queue = OpenCL.command_queue(profiling: true)
      state = OpenCL.buffer(:uint, [3])
      plain = keep_busy(state, queue:).duration
      held = keep_busy(state, queue:, after: gate)
      expect(held.command).to eq(:kernel)
      gate.complete
      expect(held.duration).to be > plain / 20
      expect(held.profile.values_at(:queued, :started, :ended).each_cons(2)).to all(satisfy { |earlier, later| earlier <= later })
    end

    it "cancels a replay as it does a launch" do
      steps = OpenCL.record { out.fill(1) && kernel(:add).call(out, 1, global: 1) }
      steps.call(after: gate)
      gate.fail
      expect { OpenCL.finish }.to raise_error(OpenCL::DriverError)
      expect(out.to_a).to eq([pocl? ? 2 : 0])
    end

    it "fails when released unfinished, so that no wait is endless" do
      statuses = Queue.new
      event = kernel(:put).enqueue(out, 1, global: 1, after: gate).on_complete { |ended| statuses << ended.status }
      gate.release
      expect { event.wait(timeout: 30) }.to raise_error(OpenCL::DriverError)
      expect(Timeout.timeout(30) { statuses.pop }).to eq(:failed)
    end
  end
end
