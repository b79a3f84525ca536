# frozen_string_literal: true

RSpec.describe "keeping to the specification", :own_driver do
  it "makes a synchronization point before it gives a command's results" do
    result = ruby(<<~RUBY, env: layer(:logs_waits))
      out = OpenCL.buffer(:int, size: 1)
      { wait: ->(event) { event.wait }, poll: ->(event) { sleep 0.01 until event.complete? }, finish: ->(_) { OpenCL.finish } }.each do |name, wait|
        event = kernels[:put].enqueue(out, 1, global: 1)
        warn "begin \#{name}"
        wait.call(event)
        warn "end"
      end
    RUBY
    expect(result.err.scan(/^begin (\w+)\n(?:layer: wait\n)+end$/).flatten).to eq(%w[wait poll finish])
  end

  it "refuses a device of OpenCL 1.1, which lacks calls that every context makes" do
    expect(ruby("p OpenCL.available?; attempt { OpenCL.context }", env: { **layer, "LAYER_VERSION" => "1.1" }).out)
      .to match(/\Afalse\nOpenCL::\w+Error: .*OpenCL 1\.2/m)
  end

  it "leaves uneven groups to a device of OpenCL 2.x, and to no other that does not claim them" do
    script = <<~RUBY
      put = OpenCL.build(File.read(#{Kernels::PATH.inspect}), options: "-cl-std=CL2.0")[:put]
      attempt { put.call(OpenCL.buffer(:int, size: 8), 1, global: 5, local: 4) }
    RUBY
    # PoCL only poses as one, so it is the one to refuse.
    expect(ruby(script, env: { **layer(:no_device_queues), "LAYER_VERSION" => "2.0" }).out).to match(/DriverError: .*WORK_GROUP_SIZE/)
    expect(ruby(script, env: { **layer, "LAYER_VERSION" => "3.0" }).out).to match(/ArgumentError: .*does not divide/)
  end

  it "opens an on-device queue only for a program that may use one" do
    result = ruby(<<~RUBY, env: { **layer(:no_device_queues), "LAYER_VERSION" => "2.0" })
      ["", "#define LINE queue_t"].each { |source| OpenCL.build(source, options: "-cl-std=CL2.0") && puts(:built) rescue puts $!.function }
    RUBY
    expect(result.lines).to eq(%w[built clCreateCommandQueueWithProperties])
  end

  it "does not let CLBlast keep a released context" do
    needs Processes::CLBLAST
    result = ruby(<<~RUBY, env: layer(:ledger))
      OpenCL::Context.open { |cl| cl.array([[1, 2], [3, 4]], type: :float).then { |a| p a.matmul(a, engine: :clblast).to_a } }
    RUBY
    expect(result).to have_attributes(out: "[[7.0, 10.0], [15.0, 22.0]]\n", err: /ledger: acquired (\d+), released \1, surplus 0/)
  end
end
