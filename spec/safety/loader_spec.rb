# frozen_string_literal: true

require "json"

RSpec.describe "finding a loader and its drivers", :own_driver do
  let(:list) { "p OpenCL.available?; attempt { puts OpenCL.devices.map { |device| device.platform.name } }" }
  let(:pocl) { "Portable Computing Language" }

  def doctor(env)
    result = cli("doctor", "--json", env:)
    JSON.parse(result.out).tap { |report| expect(result.status.exitstatus).to eq(report["can_run"] ? 0 : 1) }
  end

  def finding(report, pattern)
    report["findings"].find { |each| each["problem"].match?(pattern) } || raise("no #{pattern.inspect} in #{report}")
  end

  # Runs a finding's command for a user without root, then asks the doctor again.
  def mended(env, finding)
    command = "#{finding["fix_without_root"]} && exec \"$@\""
    JSON.parse(run("bash", "-c", command, "-", *Processes::RUBY, "#{Processes::ROOT}/exe/opencl_rb", "doctor", "--json",
                   env: { **env, "HOME" => folder_of({}) }).out)
  end

  def thirty_two_bit = File.binread(Processes::OCL_ICD).tap { |bytes| bytes.setbyte(4, 1) }

  def on_library_path(files)
    { **vendors("pocl.icd" => pocl_icd), "OPENCL_RB_LIBRARY" => nil,
                                         "LD_LIBRARY_PATH" => [folder_of(files), *ENV.fetch("LD_LIBRARY_PATH", nil)].join(":") }
  end

  it "reports a sound machine" do
    result = cli("doctor", env: Processes::SYSTEM_POCL)
    expect(result.out).to include("(ocl-icd, in use)", "sees #{pocl}", "pocl.icd", "OpenCL can run.")
    expect(result.status).to be_success
  end

  { "holds no .icd file" => "", "does not exist" => "/none" }.each do |state, suffix|
    it "explains a vendors folder that #{state}" do
      env = vendors({}).tap { |it| it["OCL_ICD_VENDORS"] += suffix }
      expect(ruby(list, env:).out).to match(/\Afalse\nOpenCL::NoPlatformError: .*OCL_ICD_VENDORS names .*, which #{state}\n +fix: unset/m)
      expect(mended(env, finding(doctor(env), /#{state}/))["can_run"]).to be(true)
    end
  end

  it "says why each driver fails, and its commands mend them" do
    libraries = folder_of({ "old.so" => thirty_two_bit })
    File.symlink("gone.so", "#{libraries}/link.so")
    { "libnone.so\n" => /libnone.so cannot be loaded .*No such file/, "" => /names no library/, "#{libraries}/old.so" => /32-bit/,
      "#{libraries}/link.so" => /dangling link to gone.so/, "libm.so.6" => /not an OpenCL driver/,
      native_library("crashing_driver") => /crashes \(SIGSEGV\)/ }.each do |content, reason|
      env = vendors("bad.icd" => content, "pocl.icd" => pocl_icd)
      report = mended(env, finding(doctor(env), /bad\.icd.*#{reason}/))
      expect(report["drivers"].map { |driver| File.basename(driver["file"]) }).to eq(["pocl.icd"])
    end
  end

  it "finds a Windows line end in an .icd file" do
    env = vendors("pocl.icd" => "#{pocl_icd.chomp}\r\n")
    report = doctor(env)
    expect([report["can_run"], mended(env, finding(report, /Windows line end/))["can_run"]]).to eq([false, true])
  end

  it "finds a GPU driver that is not registered" do
    env = on_library_path("libamdocl64.so" => File.binread(native_library("blind_loader")))
    expect(finding(doctor(env), /GPU driver .*libamdocl64.so is installed, but no .icd/)["fix"]).to match(/sudo tee .*amdocl64.icd/)
    expect(ruby("attempt { OpenCL.device(/Radeon/) }", env:).out).to match(/NoDeviceError: .*libamdocl64.so/m)
  end

  it "finds that PoCL cannot write its cache" do
    env = { **vendors("pocl.icd" => pocl_icd), "POCL_CACHE_DIR" => "/dev/null/cache" }
    expect(mended(env, finding(doctor(env), /cannot write to its cache folder/))["can_run"]).to be(true)
  end

  it "tells which variables the loader obeys" do
    report = doctor({ **vendors("pocl.icd" => pocl_icd), "OCL_ICD_FILENAMES" => pocl_icd.chomp, "LD_PRELOAD" => Processes::OCL_ICD })
    expect(report["variables"].to_h { |each| each.values_at("name", "obeyed") })
      .to include("OCL_ICD_VENDORS" => true, "OCL_ICD_FILENAMES" => false)
    expect([finding(report, /OCL_ICD_FILENAMES is set, but .* ignores it/), finding(report, /LD_PRELOAD/)])
      .to all(include("fix" => /\A(unset|export) /))
  end

  it "passes over a 32-bit loader, and reports it" do
    env = on_library_path("libOpenCL.so.1" => thirty_two_bit)
    expect(ruby(list, env:).lines).to eq(["true", pocl])
    expect(finding(doctor(env), /libOpenCL.so.1 is a 32-bit library/)["fix"]).to include("LD_LIBRARY_PATH")
  end

  { "sees no platform" => -> { File.binread(native_library("blind_loader")) }, "cannot be loaded" => -> { "not a library" * 100 } }
    .each do |fault, content|
    it "uses another loader, and says so once, when the first #{fault}" do
      env = on_library_path("libOpenCL.so.1" => instance_exec(&content))
      result = ruby("#{list}; p OpenCL.build('kernel void k() {}').kernel_names", env:)
      expect([result.lines, result.err.lines]).to match([["true", pocl, '["k"]'], [/#{fault}.*; using .*libOpenCL.* instead/]])
      expect(doctor(env)["loaders"].map { |loader| loader["role"] }).to start_with(match(/passed over|unusable/)).and include("in use")
    end
  end

  it "takes OPENCL_RB_LIBRARY at its word" do
    { "/no/such.so" => /LoaderError: OPENCL_RB_LIBRARY=.no.such.so is unusable/, "libm.so.6" => /LoaderError: .*has no clGetPlatformIDs/,
      native_library("blind_loader") => /NoPlatformError: .*two loaders disagree/m }.each do |library, error|
      expect(ruby(list, env: { **Processes::SYSTEM_POCL, "OPENCL_RB_LIBRARY" => library }).out).to match(/\Afalse\nOpenCL::#{error}/)
    end
  end

  it "survives a driver that crashes as it loads, and uses the others" do
    crashing = { "crash.icd" => native_library("crashing_driver") }
    result = ruby("#{list}; p OpenCL.build('kernel void k() {}').kernel_names", env: vendors(**crashing, "pocl.icd" => pocl_icd))
    expect(result).to have_attributes(lines: ["true", pocl, '["k"]'], err: /\Aopencl_rb: leaving out .*crash.icd, whose driver crashes/)
    expect(ruby(list, env: vendors(crashing)).out).to match(/\Afalse\nOpenCL::NoPlatformError: .*crash.icd.*SIGSEGV/m)
  end

  context "with two platforms" do
    before { needs Processes::OCLGRIND }

    def both(*faults)
      { **layer(*faults), **vendors("a.icd" => pocl_icd, "b.icd" => Processes::OCLGRIND), "OCL_ICD_PLATFORM_SORT" => "none" }
    end

    it "does not let a broken one hide the other" do
      expect(ruby(list, env: both(:broken_pocl)).lines).to eq(%w[true Oclgrind])
    end

    it "picks the GPU, whichever is listed first, unless OPENCL_RB_DEVICE says otherwise" do
      choices = [both(:pocl_is_gpu), both(:other_is_gpu), both(:other_is_gpu).merge("OPENCL_RB_DEVICE" => "cpu")]
      expect(choices.map { |env| ruby("print OpenCL.context.device.platform.name", env:).out }).to eq([pocl, "Oclgrind", pocl])
    end
  end
end
