# frozen_string_literal: true

RSpec.describe "the build cache" do
  let(:env) { fresh_cache }
  let(:folder) { env["OPENCL_RB_CACHE_DIR"] }

  def script(value = 8, keywords = "")
    <<~RUBY
      out = OpenCL.buffer(:int, [0])
      OpenCL.build(#{answering("VALUE").inspect}, define: { VALUE: #{value} }, #{keywords})[:answer].call(out, global: 1)
      print out[0]
    RUBY
  end

  # The answer, and whether it took a helper: the first run fails if it comes to read a helper's setting.
  def outcome(text = script, variables = env)
    needs_helper = ruby("attempt do\n#{text}end", env: { **variables, "OPENCL_RB_HELPER_IDLE" => "no" }).out.include?("HELPER_IDLE")
    ruby(text, env: variables).then { |result| [Integer(result.out + result.err), needs_helper] }
  end

  it "spares a later process the helper, unless anything has changed" do
    runs = [script, script, script(9), script(8, 'options: "-w"'), script(8, "cache: false")]
    expect(runs.map { |text| outcome(text) }).to eq([[8, true], [8, false], [9, true], [8, true], [8, true]])
  end

  it "does not trust an entry from before a driver upgrade", :own_driver do
    before = layer
    after = before.merge("LAYER_FAULTS" => "upgraded_driver")
    expect([before, before, after].map { |each| outcome(script, each) }).to eq([[8, true], [8, false], [8, true]])
  end

  it "is filled by eight processes at once" do
    shared = env
    expect(Array.new(8) { Thread.new { ruby(script, env: shared).out } }.map(&:value)).to all(eq("8"))
    expect([outcome, Dir.glob("*.tmp", base: folder)]).to eq([[8, false], []])
  end

  it "rebuilds for a damaged entry, or a folder that cannot be written" do
    ruby(script, env:)
    Dir.glob("#{folder}/*").select { |path| File.file?(path) }.each { |path| File.binwrite(path, "!", 10) }
    expect(Array.new(2) { outcome }).to eq([[8, true], [8, false]])
    expect(outcome(script, { "OPENCL_RB_CACHE_DIR" => "#{__FILE__}/none" })).to eq([8, true])
  end

  it "keeps to its limit, and to its own files" do
    File.write("#{folder}/notes.txt", "mine")
    ruby('5.times { |n| OpenCL.build("// \n" * n) }', env: { **env, "OPENCL_RB_CACHE_LIMIT" => "0.05" })
    expect(Dir.children(folder)).to include("notes.txt").and have_attributes(size: be_between(2, 4))
  end
end
