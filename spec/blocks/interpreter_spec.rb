# frozen_string_literal: true

RSpec.describe "interpret: true" do
  it "runs any Ruby, in the block's own frames" do
    seen = []
    @label = "item"
    watch = OpenCL.kernel do |x|
      return if global_id == 1

      seen << ["#{@label} #{global_id}", binding.local_variable_get(:x)[0], caller_locations(0, 1).first.lineno]
    end
    watch.call(ints(9), global: 3, interpret: true)
    expect(seen).to eq([["item 0", 9, 10], ["item 2", 9, 10]])
  end

  it "stores as the device does, and shares one copy of captured memory" do
    bytes, reals = OpenCL.buffer(:uchar, [200, 0]), floats(0)
    store = OpenCL.kernel do |same|
      same[0] += 100
      bytes[1] = bytes[0]
      reals[0] = 0.1
    end
    store.enqueue(bytes, global: 1, interpret: true).wait
    expect([bytes.to_a, reals[0]]).to eq([[44, 44], [0.1].pack("f").unpack1("f")])
    expect { OpenCL.kernel { |x| x[0] = 0.5 }.call(bytes, global: 1, interpret: true) }
      .to raise_error(TypeError, /0.5 does not fit a :uchar/)
  end

  it "gives the ids of the device, in three dimensions" do
    ids = OpenCL.kernel do |out|
      out[global_id(0) - 1, global_id(1), global_id(2)] = (0..2).map { |axis| (local_id(axis) * 2) + group_id(axis) + local_size(axis) }
                                                                .inject { (_1 * 10) + _2 }
    end
    results = [false, true].map do |interpret|
      OpenCL::NDArray.zeros(4, 2, 3, type: :int).tap { ids.call(_1, global: [4, 2, 3], local: [2, 1, 3], offset: [1, 0, 0], interpret:) }
                     .to_a
    end
    expect(results.uniq.map { _1[3][1][2] }).to eq([527])
  end

  it "finds a barrier that only some reach, and a read of local memory that nothing wrote" do
    expect { OpenCL.kernel { barrier if local_id == 0 }.call(global: 2, interpret: true) }
      .to raise_error(OpenCL::Error, /only some work-items.*interpreter_spec.rb/)
    expect { OpenCL.kernel { local_array(:int, 2)[1] }.call(global: 1, interpret: true) }
      .to raise_error(OpenCL::Error, /read before it is written/)
    expect { OpenCL.kernel { 1 }.call(global: 3, local: 2, interpret: true) }.to raise_error(ArgumentError, /do not fit global/)
  end
end
