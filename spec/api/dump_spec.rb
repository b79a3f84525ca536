# frozen_string_literal: true

RSpec.describe "a program's dump" do
  let(:source) { %(#include "number.h"\nkernel void answer(global number *out) { out[0] = 42 * SCALE; }) }
  let(:program) { OpenCL.build(source, headers: { "number.h" => "typedef int number;" }, define: { SCALE: 1 }) }

  def for_another_driver(dump)
    Envelope.seal(Envelope.unseal(dump).tap { |data| data["devices"][0]["identity"]["driver_version"] = "0.1" })
  end

  [true, false].each do |with_source|
    it "opens #{with_source ? "with" : "without"} its source, and still checks arguments" do
      dump = program.dump(source: with_source)
      loaded = OpenCL.load_program(dump)
      expect([answer_of(loaded), answer_of(OpenCL.load_program(loaded.dump)), loaded.source&.chomp])
        .to eq([42, 42, (source if with_source)])
      expect { loaded[:answer].call(floats(0), global: 1) }.to raise_error(TypeError, /global number \*out.*:int buffer/)
    end
  end

  it "opens on another driver from its source, and says so when it has none" do
    expect(answer_of(OpenCL.load_program(for_another_driver(program.dump)))).to eq(42)
    expect { OpenCL.load_program(for_another_driver(program.dump(source: false))) }
      .to raise_error(OpenCL::InvalidBinaryError, /holds no source.*driver 0\.1/)
  end

  it "opens a dump of format version 1" do
    loaded = OpenCL.load_program(File.binread("#{__dir__}/../support/version1.dump"))
    expect([answer_of(loaded), loaded[:answer].parameters.first.type]).to eq([42, :int])
  end

  it "refuses a later format, a raw binary, and itself as a raw binary" do
    later = program.dump[...-32].tap { |body| body[8] = "\2" }
    expect { OpenCL.load_program(later + Digest::SHA256.digest(later)) }.to raise_error(OpenCL::InvalidBinaryError, /version 2; upgrade/)
    expect { OpenCL.load_program(program.binaries.values.first) }.to raise_error(OpenCL::InvalidBinaryError, /build_binary/)
    expect { OpenCL.build_binary(program.dump) }.to raise_error(OpenCL::InvalidBinaryError, /load_program/)
  end

  it "refuses any cut or changed byte" do
    dump = program.dump
    for_all(150) do |random|
      at = random.range(0, dump.size - 1)
      damaged = random.boolean ? dump[0, at] : dump.dup.tap { |bytes| bytes.setbyte(at, bytes.getbyte(at) ^ random.range(1, 255)) }
      expect { OpenCL.load_program(damaged) }.to raise_error(OpenCL::InvalidBinaryError)
    end
  end

  it "refuses a truncated or corrupt raw binary, and goes on" do
    binary = OpenCL.build(answering(99)).binaries.values.first
    corrupt = binary.dup.tap { |bytes| bytes[12, bytes.size / 2] = Random.new(3).bytes(bytes.size / 2) }
    ["", "not a binary", binary[0, 20], binary[0, binary.size * 9 / 10], corrupt].each do |bytes|
      expect { OpenCL.build_binary(bytes) }.to raise_error(OpenCL::InvalidBinaryError)
    end
    expect(answer_of(OpenCL.build_binary(binary))).to eq(99)
  end
end
