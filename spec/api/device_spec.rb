# frozen_string_literal: true

RSpec.describe OpenCL::Device do
  subject(:device) { OpenCL.device }

  it "decodes its queries" do
    expect(device).to have_attributes(name: be_a(String).and(satisfy { |name| name.encoding == Encoding::UTF_8 && !name.include?("\0") }),
                                      max_work_item_sizes: all(be_positive), available?: true, endian_little: true,
                                      single_fp_config: include(:inf_nan, :round_to_nearest), extensions: all(start_with("cl")),
                                      execution_capabilities: include(:kernel), type: eq(:cpu).or(eq(:gpu)), parent_device: nil)
    expect(device.global_mem_size).to be >= device.max_mem_alloc_size
  end

  it "gives every query in info" do
    expect(device.info).to include(name: device.name, platform: device.platform, max_compute_units: device.max_compute_units)
    expect(device.info.size).to be > 100
    # Oclgrind says that it has 1.2, and answers them too.
    newer = device.version.start_with?("OpenCL 3") || simulator? ? [/\A3\.\d\.\d+\z/, include(["OpenCL C", "1.2.0"])] : [nil, nil]
    expect([device.numeric_version, device.opencl_c_all_versions]).to match(newer)
    expect(device.platform.info).to include(version: start_with("OpenCL "), profile: "FULL_PROFILE")
  end

  it "is chosen by kind, name, pattern or index" do
    choices = [device.type, device.name.upcase, Regexp.new(Regexp.escape(device.name)), OpenCL.devices.index(device)]
    expect(choices.map { |choice| OpenCL.device(choice) }).to all(eq(device))
    expect(OpenCL).to be_available
    expect { OpenCL.device(:gup) }.to raise_error(ArgumentError, /:gpu/)
  end

  it "says what there is when nothing matches" do
    expect { OpenCL.device(/abacus/) }.to raise_error(OpenCL::NoDeviceError, /abacus.*there is .*#{Regexp.escape(device.name)}/)
  end

  it "tells what it supports" do
    expect(device.supports?(:double)).to eq(device.supports?("cl_khr_fp64"))
    expect { device.supports?(:smv) }.to raise_error(ArgumentError, /:svm/)
  end

  it "names itself and the feature that it lacks" do
    uses = { svm: -> { OpenCL.svm(:int, [1]) }, fine_svm: -> { OpenCL.svm(:int, [1], fine: true) }, timers: -> { device.clocks },
             pipes: -> { OpenCL.pipe(:int, capacity: 1) }, spirv: -> { OpenCL.build_spirv("") }, user_events: -> { OpenCL.user_event },
             built_in_kernels: -> { OpenCL.built_in_kernels("x") }, partitioning: -> { device.partition(equally: 1) } }
    lacking = uses.reject { |feature, _| device.supports?(feature) }
    expect(lacking).not_to be_empty
    lacking.each { |feature, use| expect(&use).to raise_error(OpenCL::UnsupportedError, /#{Regexp.escape(device.name)}.* #{feature}/) }
  end

  it "reads its clock", requires: :timers do
    expect(device.clocks).to all(be_positive)
  end

  context "when partitioned", requires: :partitioning do
    let(:parts) { device.partition(equally: 1).first(2) }

    it "gives sub-devices" do
      expect(parts).to all(have_attributes(parent_device: device, max_compute_units: 1, platform: device.platform))
      expect(device.partition(counts: [1]).size).to eq(1)
      expect { device.partition(equally: 1 << 20) }.to raise_error(ArgumentError, /compute units/)
    end

    it "shares one job and one program's binaries among them" do
      OpenCL::Context.open(parts) do |cl|
        program = cl.build_file(Kernels::PATH)
        expect(program.binaries.keys).to eq(parts)
        outputs = parts.each_with_index.map do |part, index|
          cl.buffer(:int, size: 2).tap { |out| program[:put].call(out, index + 1, global: 2, queue: cl.command_queue(part)) }
        end
        expect(outputs.map(&:to_a)).to eq([[1, 1], [2, 2]])
      end
    end
  end
end
