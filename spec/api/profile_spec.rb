# frozen_string_literal: true

require "json"

RSpec.describe OpenCL::Profile do
  subject(:profile) do
    OpenCL.profile do
      out = OpenCL.buffer(:int, size: 1024)
      steps = OpenCL.record { 2.times { kernel(:add).call(out, 1, global: 1024) } }
      kernel(:add).call(out, 1, global: 1024)
      steps.call
      out.write([5]).to_a.first(2)
    end
  end

  it "totals kernels and transfers" do
    expect(profile.value).to eq([5, 3])
    expect(profile[:add]).to have_attributes(calls: 3, seconds: be_positive, gigabytes_per_second: nil)
    expect(profile["read"]).to have_attributes(calls: 1, bytes: 4096, gigabytes_per_second: be_positive)
    expect(profile.to_s).to match(%r{count +total ms +mean ms +GB/s\n(.*\n)*add +3 })
  end

  it "saves a trace" do
    profile.save("#{SCRATCH}/trace.json")
    slices = JSON.parse(File.read("#{SCRATCH}/trace.json")).fetch("traceEvents").select { |event| event["ph"] == "X" }
    expect(slices.map { |slice| slice["name"] }.tally).to include("add" => 3, "write" => 1, "read" => 1)
    expect(slices).to all(include("ts" => be >= 0, "dur" => be >= 0, "pid" => Integer, "tid" => Integer))
  end

  it "keeps commands in order across its start and end, and ends with its block" do
    state = OpenCL.buffer(:uint, [0])
    keep_busy(state)
    expect { OpenCL.profile { keep_busy(state.fill(0)) && OpenCL.profile { nil } } }.to raise_error(ArgumentError, /already running/)
    expect(state[0]).to be_odd
    expect(OpenCL.profile { nil }.rows).to be_empty
  end
end
