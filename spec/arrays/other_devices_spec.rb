# frozen_string_literal: true

# The array specs again, on Oclgrind, which checks every access and can pass for other devices.
RSpec.describe "array kernels", :subprocess do
  next unless simulator?

  def checked(names, *faults, env: {})
    script = folder_of({ "run.rb" => <<~RUBY })
      require "opencl_rb"
      OpenCL::Context.prepend(Module.new do
        def build(source, **) = super.tap { File.write("\#{ENV["SOURCES"]}/\#{source.hash}.cl", source) if ENV["SOURCES"] }
      end)
      load Gem.bin_path("rspec-core", "rspec")
    RUBY
    env = { **env, "OPENCL_LAYERS" => native_library("layer"), "LAYER_FAULTS" => faults.join(",") } if faults.any?
    specs = names.map { |name| "#{__dir__}/#{name}_spec.rb" }
    result = cli("check", "#{script}/run.rb", *specs, "--tag", "~subprocess", env:, chdir: Processes::ROOT, timeout: 1800)
    expect(succeeding(result).out).to include(" 0 failures", "no bad access or data race found")
  end

  names = %w[indexing reductions algorithms matmul elementwise fusion random_programs]

  it("are clean under the race and bounds checks, as a CPU's") { checked(names) }

  it "are clean as a GPU's, and compile for AMD's" do
    libraries = Dir.glob("/usr/lib/*/amdgcn/bitcode").first || "amdgcn"
    needs "/usr/bin/clang-15", libraries
    folder = folder_of({})
    checked(names, "other_is_gpu", env: { "SOURCES" => folder })
    sources = Dir.glob("#{folder}/*.cl").sort_by { |path| File.read(path) }
    flags = %W[-target amdgcn-amd-amdhsa -mcpu=gfx1030 --rocm-device-lib-path=#{libraries} -cl-std=CL1.2 -w -O1]
    succeeding(run("clang-15", *flags, "-fsyntax-only", *sources, timeout: 900))
    # Machine code for them all would take minutes.
    succeeding(run("clang-15", *flags, "-c", *sources.sample(80, random: Random.new(1)), chdir: folder, timeout: 900))
    expect([sources.size > 100, Dir.glob("#{folder}/*.o").size]).to eq([true, 80])
  end

  it("keep to small groups and little local memory") { checked(%w[reductions algorithms matmul], "other_is_gpu", "small_limits") }
end
