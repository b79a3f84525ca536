# frozen_string_literal: true

RSpec.describe "a compiler that crashes or hangs" do
  let(:crash) { '"#pragma clang __debug crash\n"' }
  let(:helpers) do
    next <<~'RUBY' if Processes::WINDOWS
      def rubies = `tasklist /nh /fo csv`.scan(/"ruby.exe","(\d+)/)
      OTHERS = rubies
      def helpers = rubies - OTHERS
    RUBY

    <<~RUBY
      def helpers = Dir["/proc/[0-9]*/cmdline"].select { |path| (File.read(path) rescue "").tr("\\0", " ").match?(/#{title("\#{$$}")}/) }
    RUBY
  end

  # qemu shows a process's arguments, whatever title it takes.
  def title(parent) = Processes::UNDER_QEMU ? "opencl_rb.so #{parent} " : "^opencl_rb helper of #{parent} *$"

  def helpers_of(pid) = run("pgrep", "-f", title(pid)).lines

  it "raises with the signal, shows no crash dump, and builds again" do
    result = ruby(<<~RUBY)
      [-> { OpenCL.build(#{crash}) }, -> { OpenCL.compile(#{crash}) }].each do |build|
        build.call
      rescue OpenCL::CompilerCrashError => e
        puts e.signal, e.message.lines.first
      end
      p kernels[:put].name
    RUBY
    expect(result).to have_attributes(err: "", lines: [*[/\ASIG[A-Z]+\z/, /the compiler of .* crashed \(SIG/] * 2, '"put"'])
  end

  it "does die with isolate: false" do
    result = run(*Processes::RUBY, script_file(<<~RUBY))
      Process.setrlimit(:CORE, 0) if Process.respond_to?(:setrlimit)
      print OpenCL.context.class
      attempt { OpenCL.build(#{crash}, isolate: false) }
    RUBY
    expect(result).to have_attributes(out: "OpenCL::Context", status: have_attributes(success?: be_falsey))
  end

  it "gives the compiler's output, and says that it builds without -g", :own_driver do
    expect(ruby('attempt { OpenCL.build("kernel void k() {}", options: "-g") }', env: layer(:crashes_on_g)).out)
      .to match(/CompilerCrashError: .*SIGSEGV.*It builds without -g.*debug information is not implemented/m)
  end

  # Oclgrind takes it, and lets the calls share their variables.
  it "refuses a recursive kernel, or runs it", unless: simulator? do
    expect(ruby(<<~RUBY).out).to match(/\A(OpenCL::(Build|CompilerCrash)Error: |\[8\]\n\z)/)
      attempt do
        out = OpenCL.buffer(:int, [5])
        OpenCL.build("int f(int n) { return n < 2 ? 1 : f(n - 1) + f(n - 2); } kernel void k(global int *o) { *o = f(*o); }")[:k].call(out, global: 1)
        p out.to_a
      end
    RUBY
  end

  [true, false].each do |isolate|
    it "obeys timeout:, Timeout and Ctrl-C in a hung build, with isolate: #{isolate}", :own_driver do
      result = ruby(<<~RUBY, env: layer(:hangs_on_mad))
        require "timeout"
        OpenCL.context
        hang = ->(**keywords) { OpenCL.build("", options: "-cl-mad-enable", isolate: #{isolate}, **keywords) }
        attempt { hang.call(timeout: 0.3) }
        attempt { Timeout.timeout(0.3) { hang.call } }
        attempt { Thread.new { sleep 0.3; ctrl_c } && hang.call }
        p kernels[:put].name
      RUBY
      expect(result.lines)
        .to match([/OpenCL::TimeoutError: the source was still building .* 0.3 s/, /Timeout::Error/, /Interrupt/, '"put"'])
    end
  end

  describe "the helper" do
    it "is reused, goes when idle, and comes back" do
      result = ruby(<<~RUBY, env: { "OPENCL_RB_HELPER_IDLE" => "2" })
        #{helpers}
        build = -> { OpenCL.build("", cache: false) && helpers }
        OpenCL.context
        first = build.call
        p first.any?, build.call == first
        sleep 0.05 while helpers.any?
        p build.call.any?
      RUBY
      expect(result.lines).to eq(%w[true true true])
    end

    it "goes unnoticed by wait, $? and SIGCHLD", :posix do
      result = ruby(<<~RUBY, env: fresh_cache)
        signals = 0
        trap("CHLD") { signals += 1 }
        attempt { OpenCL.build(#{crash}) rescue nil }
        attempt { OpenCL.build("oops") rescue nil }
        p $?, signals, Process.waitall
      RUBY
      # qemu refuses a child that sends no signal.
      expect(result.lines).to match(["nil", Processes::UNDER_QEMU ? /\d/ : "0", "[]"])
    end

    it "goes when its parent is killed in the middle of a build", :own_driver do
      script = script_file('OpenCL.context; OpenCL.build("", options: "-cl-mad-enable")')
      parent = nil
      run(*Processes::RUBY, script, env: layer(:hangs_on_mad)) do |pid|
        expect(eventually { helpers_of(parent = pid).size == 2 }).to be(true)
        sleep 1
        Process.kill(:KILL, pid)
      end
      expect(eventually { helpers_of(parent).empty? }).to be(true)
    end

    it "is done without, after one warning, where it cannot start" do
      result = ruby(<<~RUBY, env: fresh_cache)
        def RbConfig.ruby = "/no/such/ruby"
        2.times { p OpenCL.build("kernel void k() {}", cache: false).kernel_names }
      RUBY
      expect([result.lines, result.err.scan("cannot start a helper").size]).to eq([['["k"]'] * 2, 1])
    end
  end
end
