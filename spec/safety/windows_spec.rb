# frozen_string_literal: true

require "json"

RSpec.describe "on Windows", :windows do
  let(:vendors_key) { 'HKLM\SOFTWARE\Khronos\OpenCL\Vendors' }
  let(:loader) { File.binread("#{ENV.fetch("SystemRoot")}/system32/OpenCL.dll") }

  def doctor(env = {}) = JSON.parse(cli("doctor", "--json", env:).out)

  def first_on_path(files) = { "PATH" => "#{folder_of(files, "Grafik-Treiber ä")};#{ENV.fetch("PATH")}" }

  it "finds the registry's drivers, and nothing wrong" do
    expect(doctor).to include("can_run" => true, "findings" => [], "vendors" => vendors_key,
                              "drivers" => include(include("file" => vendors_key, "state" => /\Asees /)))
  end

  it "names a stale entry in the registry, and the command that takes it out" do
    stale = 'C:\Program Files\Gone\gone64.dll'
    succeeding(run("reg", "add", vendors_key, "/v", stale, "/t", "REG_DWORD", "/d", "0", "/f"))
    expect(doctor).to include("can_run" => true, "findings" => [include("problem" => a_string_including(stale, "is stale"),
                                                                        "fix" => "reg delete '#{vendors_key}' /v '#{stale}' /f")])
  ensure
    run("reg", "delete", vendors_key, "/v", stale, "/f")
  end

  it "names a 32-bit OpenCL.dll, and passes over it" do
    loader[loader.unpack1("V", offset: 0x3C) + 4, 2] = [0x14C].pack("v")
    expect(doctor(first_on_path("OpenCL.dll" => loader)))
      .to include("can_run" => true, "findings" => [include("problem" => %r{ä/OpenCL.dll is a 32-bit library}, "fix" => /\$env:PATH/)])
  end

  it "names a rival OpenCL.dll that is earlier on the PATH" do
    expect(doctor(first_on_path("OpenCL.dll" => loader))["findings"])
      .to contain_exactly(include("problem" => /ä.OpenCL.dll is a rival loader, earlier on the PATH than .*system32/i))
  end

  it "builds files, and keeps its cache, in folders with spaces and accents" do
    folder = folder_of({ "clé à 1.cl" => %(#include "en-tête.h"\n#{answering("V")}), "en-tête.h" => "#define V 9" }, "mes données")
    env = { "OPENCL_RB_CACHE_DIR" => nil, "XDG_CACHE_HOME" => nil, "LOCALAPPDATA" => folder }
    script = "OpenCL.buffer(:int, [0]) { OpenCL.build_file('#{folder}/clé à 1.cl')[:answer].call(_1, global: 1); p _1[0] }"
    # A setting that no helper could start with shows that the second process needs none.
    expect([env, { **env, "OPENCL_RB_HELPER_IDLE" => "no" }].map { |each| ruby(script, env: each).lines }).to all(eq(["9"]))
    expect(Dir.children("#{folder}/opencl_rb")).to include(/\A\h{64}\z/)
  end

  it "finds a block, and the line of a heredoc, in a main script whose path has accents" do
    folder = folder_of({ "été.rb" => <<~RUBY }, "mes données")
      require "opencl_rb"
      OpenCL.buffer(:int, [1]) { |x| OpenCL.kernel { _1[0] += 1 }.call(x, global: 1); p x[0] }
      begin
        OpenCL.build(<<~CL)
          kernel void k() { missing; }
        CL
      rescue OpenCL::BuildError => e
        p e.diagnostics.first.line
      end
    RUBY
    expect(succeeding(run(*Processes::RUBY, "#{folder}/été.rb")).lines).to eq(%w[2 5])
  end

  it "ends a helper with its parent" do
    rubies = -> { run("tasklist", "/nh", "/fo", "csv").out.scan(/"ruby.exe"/).size }
    before = rubies.call
    run(*Processes::RUBY, script_file('OpenCL.build("", cache: false); sleep'), env: empty_cache) do |pid|
      expect(eventually { rubies.call == before + 2 }).to be(true)
      Process.kill(:KILL, pid)
    end
    expect(eventually { rubies.call == before }).to be(true)
  end

  it "obeys Ctrl-C in a wait, and keeps its helper" do
    result = run(*Processes::RUBY, script_file(<<~RUBY), timeout: 60)
      require "fiddle"
      system = Fiddle.dlopen("kernel32")
      call = ->(name, *all) { Fiddle::Function.new(system[name], [Fiddle::TYPE_INTPTR_T] * all.size, Fiddle::TYPE_INT).call(*all) }
      # A console of its own, so that the key reaches no other process; and a new group ignores the key at first.
      %w[FreeConsole AllocConsole].each(&call)
      call.call("SetConsoleCtrlHandler", 0, 0)
      flag = OpenCL.buffer(:int, [0, 0])
      kernels[:endless].call(flag, global: 1)
      attempt { Thread.new { sleep 0.5; call.call("GenerateConsoleCtrlEvent", 0, 0) } && flag.to_a }
      attempt { OpenCL.build("#pragma clang __debug crash") }
      exit 7
    RUBY
    expect(result).to have_attributes(status: have_attributes(exitstatus: 7))
    expect(result.lines).to start_with(/\AInterrupt/, /CompilerCrashError/)
  end
end
