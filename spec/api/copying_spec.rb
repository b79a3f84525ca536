# frozen_string_literal: true

RSpec.describe "dup, clone and freeze" do
  def added(add, context = OpenCL.context) = context.buffer(:int, [1]).tap { |out| add.call(out, 2, global: 1) }.to_a

  # For each class: how to make one, how to use it, and what that gives.
  objects = {
    Platform: [-> { OpenCL.device.platform.dup }, ->(it) { it.devices.include?(OpenCL.device) }, true],
    Device: [-> { OpenCL.device.dup }, ->(it) { [it.name == OpenCL.device.name, it.supports?(:images), it.info.any?] }, [true] * 3],
    Context: [-> { OpenCL::Context.new }, ->(it) { [it.array([1, 2]).sum, added(it.build_file(Kernels::PATH)[:add], it)] }, [3, [3]]],
    CommandQueue: [-> { OpenCL.command_queue }, ->(it) { ints(1).fill(2, queue: it).to_a(queue: it.finish) }, [2]],
    Program: [-> { OpenCL.build_file(Kernels::PATH) }, ->(it) { added(it[:add]) }, [3]],
    Kernel: [-> { OpenCL.build_file(Kernels::PATH)[:add] }, ->(it) { added(it) + added(it) }, [3, 3]],
    Buffer: [-> { ints(1, 2) }, ->(it) { it.to_a + it.mapped(:read, &:to_a) }, [1, 2, 1, 2]],
    HostView: [-> { OpenCL.pinned(:int, [1, 2]) }, :to_a.to_proc, [1, 2]],
    Image: [-> { OpenCL.image(:r, :signed_int32, [1, 2], size: [2, 1]) }, :to_a.to_proc, [1, 2]],
    Sampler: [-> { OpenCL.sampler(filter: :linear) }, ->(it) { [it.raw_handle.positive?, it.filter] }, [true, :linear]],
    Pipe: [-> { OpenCL.pipe(:int, capacity: 4) }, ->(it) { [it.raw_handle.positive?, it.capacity] }, [true, 4], :pipes],
    Event: [-> { OpenCL.queue.marker }, ->(it) { it.wait.status }, :complete],
    UserEvent: [-> { OpenCL.user_event.complete }, ->(it) { it.wait.status }, :complete, :user_events],
    AsyncRead: [-> { ints(1, 2).read_async }, :to_a.to_proc, [1, 2]],
    Recording: [-> { OpenCL.record { ints(0).fill(1) } }, ->(it) { it.enqueue.wait.status }, :complete],
    Snapshot: [-> { ints(1).then { |all| all.snapshot.tap { all.fill(2) } } }, ->(it) { it.place.then { |all, at| all[at] } }, 1],
    Profile: [-> { OpenCL.profile { ints(1).fill(2) } }, ->(it) { it["fill"].calls }, 1],
    NDArray: [-> { OpenCL.array([1, 2]) * 2 }, ->(it) { (it + 1).to_a }, [3, 5]],
    StructType: [-> { OpenCL.struct("Copied", a: :int) }, ->(it) { OpenCL.buffer(it, [it.new(a: 7)]).to_a }, [{ a: 7 }]]
  }

  it "is tried on every class of resource" do
    resources = OpenCL.constants.select { |name| OpenCL.const_get(name).then { |it| it.is_a?(Class) && it < OpenCL::Resource } }
    expect(objects.keys).to include(*resources)
  end

  objects.each do |name, (make, use, value, feature)|
    describe "of a #{name}", **{ requires: feature }.compact do
      let(:original) { instance_exec(&make) }

      it "gives objects that work" do
        copies = [original.dup, original.clone, original.clone(freeze: true), original.freeze, original.dup]
        expect(copies.map { |copy| instance_exec(copy, &use) }).to all(eq(value))
      end

      it "leaves the original whole when a copy is released", if: OpenCL.const_get(name) < OpenCL::Resource do
        expect([original.dup, original.clone(freeze: true)].each(&:release)).to all(be_released)
        expect(instance_exec(original, &use)).to eq(value)
        original.freeze.release
        expect { instance_exec(original, &use) }.to raise_error(OpenCL::ReleasedError)
      end
    end
  end

  it "keeps a copy whole when its original is released" do
    add, read = originals = [OpenCL.build_file(Kernels::PATH)[:add], ints(1, 2).read_async]
    add_copy, read_copy = originals.map(&:dup)
    read.value
    [add, read].each(&:release)
    expect([added(add_copy), read_copy.to_a]).to eq([[3], [1, 2]])
  end

  it "ends a user event once, through any copy", requires: :user_events do
    event = OpenCL.user_event
    event.dup.release
    expect(event).not_to be_complete
    event.dup.freeze.complete
    expect(event.wait.status).to eq(:complete)
    expect { event.fail }.to raise_error(ArgumentError, /already ended/)
  end
end
