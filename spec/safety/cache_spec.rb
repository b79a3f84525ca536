# frozen_string_literal: true

RSpec.describe "the build cache" do
  let(:env) { fresh_cache }
  let(:folder) { env["OPENCL_RB_CACHE_DIR"] }

  # Prints the answer, and whether a helper was started.
  def script(value = 8, keywords = "")
    <<~RUBY
      TracePoint.new(:c_call) { |call| $has_spawned = true if call.method_id == :spawn_detached }.enable
      out = OpenCL.buffer(:int, [0])
      OpenCL.build(#{answering("VALUE").inspect}, define: { VALUE: #{value} }, #{keywords})[:answer].call(out, global: 1)
      p [out[0], $has_spawned == true]
    RUBY
  end

  it "spares a later process the helper, unless anything has changed" do
    runs = [script, script, script(9), script(8, 'options: "-w"'), script(8, "cache: false")]
    expect(runs.map { |text| ruby(text, env:).out.chomp }).to eq(["[8, true]", "[8, false]", "[9, true]", "[8, true]", "[8, true]"])
  end

  it "does not trust an entry from before a driver upgrade", :own_driver do
    before = layer
    after = before.merge("LAYER_FAULTS" => "upgraded_driver")
    expect([before, before, after].map { |each| ruby(script, env: each).out.chomp }).to eq(["[8, true]", "[8, false]", "[8, true]"])
  end

  it "is filled by eight processes at once" do
    shared = env
    expect(Array.new(8) { Thread.new { ruby(script, env: shared).out } }.map(&:value)).to all(start_with("[8, "))
    expect([ruby(script, env:).out, Dir.glob("*.tmp", base: folder)]).to eq(["[8, false]\n", []])
  end

  it "rebuilds for a damaged entry, or a folder that cannot be written" do
    ruby(script, env:)
    Dir.glob("#{folder}/*").each { |path| File.binwrite(path, "!", 40) }
    expect(Array.new(2) { ruby(script, env:).out.chomp }).to eq(["[8, true]", "[8, false]"])
    expect(ruby(script, env: { "OPENCL_RB_CACHE_DIR" => "/proc/none" })).to have_attributes(out: "[8, true]\n", err: "")
  end

  it "keeps to its limit, and to its own files" do
    File.write("#{folder}/notes.txt", "mine")
    ruby('5.times { |n| OpenCL.build("// \n" * n) }', env: { **env, "OPENCL_RB_CACHE_LIMIT" => "0.05" })
    expect(Dir.children(folder)).to include("notes.txt").and have_attributes(size: be_between(2, 4))
  end
end
