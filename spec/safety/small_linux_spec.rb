# frozen_string_literal: true

RSpec.describe "a small Linux", :own_driver, :posix do
  let(:program) do
    <<~RUBY
      out = OpenCL.buffer(:int, [0])
      OpenCL.build(#{"#include <v.h>\n#{answering("V")}".inspect}, headers: { "v.h" => "#define V 5" })[:answer].call(out, global: 1)
      OpenCL.kernel { |x| x[0] += 1 }.call(out, global: 1)
      p (OpenCL.array(out) * 2).sum
      attempt { OpenCL.build("#pragma clang __debug crash") }
    RUBY
  end
  let(:unset) { %w[OPENCL_RB_CACHE_DIR XDG_CACHE_HOME POCL_CACHE_DIR].to_h { |name| [name, nil] } }
  let(:temporary) { folder_of({}) }
  # Without /proc, a relocatable Ruby cannot find its own library.
  let(:usual) do
    { **Processes::SYSTEM_POCL, "LD_LIBRARY_PATH" => [ENV.fetch("LD_LIBRARY_PATH", nil), RbConfig::CONFIG["libdir"]].compact.join(":") }
  end
  let(:usual_findings) { cli("doctor", env: usual).out[/^Findings.*OpenCL can run.\n/m] }

  # After a shell command that changes the mounts, for this process alone.
  def within(mounting, *command, **variables)
    env = { **usual, **unset, "TMPDIR" => temporary, **variables }
    succeeding(run("unshare", "--map-root-user", "--mount", "sh", "-c", %(#{mounting} && exec "$@"), "-", *Processes::RUBY, *command, env:))
  end

  def expect_to_work(mounting, **variables)
    expect(within(mounting, script_file(program), **variables)).to have_attributes(out: /\A12\nOpenCL::CompilerCrashError/, err: "")
    expect(within(mounting, "#{Processes::ROOT}/exe/opencl_rb", "doctor", **variables).out).to end_with(usual_findings)
  end

  it "works without /proc" do
    expect_to_work("mount -t tmpfs none /proc && ! test -e /proc/self", "HOME" => folder_of({}))
  end

  { "read-only" => "", "missing" => "/none" }.each do |state, rest|
    it "works with a #{state} home folder, and keeps its caches in the temporary one" do
      home = folder_of({})
      expect_to_work("mount -t tmpfs -o ro none #{home}", "HOME" => "#{home}#{rest}")
      expect(Dir.children(Dir.glob("#{temporary}/opencl_rb-*").first)).to include("pocl", /\A\h{64}\z/)
    end
  end

  it "keeps no cache in a temporary folder that others can write to" do
    shared = FileUtils.mkdir("#{temporary}/opencl_rb-0").first.tap { |folder| File.chmod(0o777, folder) }
    expect_to_work("true", "HOME" => "/dev/null", "POCL_CACHE_DIR" => folder_of({}))
    expect(Dir.children(shared)).to be_empty
  end
end
