# frozen_string_literal: true

RSpec.describe "inspect" do
  it "tells something short of each object" do
    objects = {
      OpenCL.buffer(:float, [0.1, *2..9]) => "Buffer float[9] [0.1, 2.0, 3.0, 4.0, 5.0, 6.0, ...]>",
      OpenCL.buffer(:void, bytes: "ab") => "void[2] (2 B)",
      OpenCL.device => / (cpu|gpu), \d+ units, [\d.]+ [MG]iB>/, OpenCL.device.platform => "OpenCL ", OpenCL.context => OpenCL.device.name,
      OpenCL.queue => OpenCL.device.name, Kernels.program => / and \d more>/, OpenCL.queue.marker.wait => "Event complete",
      OpenCL.image(:rgba, :float, size: [2, 3]) => "image2d 2x3 rgba float", OpenCL.sampler => "nearest",
      OpenCL.pinned(:int, size: 2) => "pinned int[2]",
      OpenCL.local(:int, 4) => "OpenCL.local(:int, 4)", OpenCL.struct("P", x: :int) => "P (x), 4 bytes", OpenCL.record { nil } => "0 steps"
    }
    objects.each do |object, telling|
      expect(object.inspect).to match(telling.is_a?(String) ? Regexp.escape(telling) : telling).and satisfy { |text| text.size < 140 }
    end
  end

  it "does not wait for a busy queue", requires: :user_events do
    buffer = ints(1)
    array = OpenCL.array([1])
    gate = OpenCL.user_event
    OpenCL.queue.barrier(after: gate)
    expect([buffer.inspect, array.inspect]).to all(include("(busy)"))
  ensure
    gate&.complete
  end
end
