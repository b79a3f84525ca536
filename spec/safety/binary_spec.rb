# frozen_string_literal: true

RSpec.describe "fetching binaries", :own_driver do
  let(:source) { answering(5).inspect }
  let(:two_devices) { { "POCL_DEVICES" => "#{cpu_driver} #{cpu_driver}" } }
  let(:cpu_driver) { cli("info", env: Processes::SYSTEM_POCL).out.include?("pthread") ? "pthread" : "cpu" }

  it "is right for several devices on a driver that zeroes all it is told of" do
    result = ruby(<<~RUBY, env: { **layer(:zeroes_claimed_size), **two_devices, "MALLOC_CHECK_" => "3" })
      cl = OpenCL::Context.new(OpenCL.devices)
      program = cl.build(#{source})
      binaries = Array.new(200) { program.binaries }.uniq
      kernel = cl.build_binary(binaries.first)[:answer]
      p binaries.size, cl.devices.map { |device| cl.buffer(:int, [0]).tap { |out| kernel.call(out, global: 1, queue: cl.command_queue(device)) }[0] }
    RUBY
    expect(result.lines).to eq(["1", "[5, 5]"])
  end

  it "gives an empty String for a device without a binary, whose dump then opens from source" do
    result = ruby(<<~RUBY, env: { **layer(:no_second_binary), **two_devices })
      cl = OpenCL::Context.new(OpenCL.devices)
      program = cl.build(#{source})
      p program.binaries.values.map(&:empty?), cl.load_program(program.dump).kernel_names
    RUBY
    expect(result.lines).to eq(["[false, true]", '["answer"]'])
  end

  it "needs OpenCL.scalar where the driver tells no signature" do
    result = ruby(<<~RUBY, env: layer(:no_argument_info))
      out = OpenCL.buffer(:int, [0])
      attempt { kernels[:put].call(out, 3, global: 1) }
      kernels[:put].call(out, OpenCL.scalar(:int, 3), global: 1)
      p out.to_a
    RUBY
    expect(result.lines).to match([/TypeError: put: argument 2 got an Integer; pass a buffer or OpenCL.scalar/, "[3]"])
  end
end
