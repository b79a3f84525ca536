# frozen_string_literal: true

require "rubygems/package"
require_relative "../rakelib/emulators"

RSpec.describe "the packaged gem" do
  let(:home) { folder_of({}, "gem home") }
  # Only the crates from the registry are found built there: an installed gem's own have another path.
  let(:shared_builds) { { "CARGO_BUILD_BUILD_DIR" => "#{Processes::ROOT}/target" } }
  let(:env) { { **Toolbox::UNBUNDLED, **shared_builds, "GEM_HOME" => home, "GEM_PATH" => home } }
  let(:no_cargo) { { "PATH" => "/usr/bin:/bin", "HOME" => folder_of({}), "CARGO_HOME" => nil, "CARGO" => nil } }
  # The README's kernel in Ruby, array program and kernel in C.
  let(:tour) do
    code = File.read("#{Processes::ROOT}/README.md", encoding: "UTF-8").scan(/^```ruby\n(require .*?)^```/m).join
    "#{folder_of({ "tour.rb" => code.gsub(/^(.*) # => .*/, 'p(\1)') })}/tour.rb"
  end
  let(:shown) { have_attributes(lines: ["[12.0, 24.0, 36.0]", "15.0", "[6.0, 12.0, 18.0]"], err: "") }
  let(:source_gem) do
    "#{SCRATCH}/source.gem".tap do |path|
      succeeding(gem_command(RbConfig.ruby, "build", "-C", Processes::ROOT, "opencl_rb.gemspec", "-o", path))
    end
  end

  def gem_command(ruby, *arguments, more: {})
    run(ruby, "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", *arguments, env: { **env, **more }, timeout: 1200, chdir: home)
  end

  # conda-forge's Rubies have a gemrc that overrules GEM_HOME.
  def install(ruby, path, more: {}) = gem_command(ruby, "install", "--local", "--no-document", "--install-dir", home, path, more:)

  def expect_to_work(*ruby, **more)
    settings = { env: { **env, **empty_cache, **more }, chdir: home, timeout: 1200 }
    expect(succeeding(run(*ruby, tour, **settings))).to shown
    expect(succeeding(run(*ruby, "#{home}/bin/opencl_rb", "doctor", **settings)).out).to include("OpenCL can run.")
  end

  describe "from source", :packaging do
    # Optimising our own crates would take most of the time, and every other spec runs on such a build.
    before(:context) do
      crates = Dir.glob("#{Processes::ROOT}/ext/*/Cargo.toml").map { |path| File.read(path)[/^name = "(.*)"/, 1] }
      FileUtils.mkdir_p("#{SCRATCH}/.cargo")
      File.write("#{SCRATCH}/.cargo/config.toml", crates.map { |crate| "profile.release.package.#{crate}.opt-level = 0\n" }.join)
    end

    it "installs on the newest Ruby, and leaves no build folder" do
      newest = Toolbox.ruby(Toolbox::SUPPORTED_RUBIES.last)
      succeeding(install(newest, source_gem))
      expect_to_work(newest)
      expect(Dir.glob("**/{build,target,spec,bench}", base: home).grep_v(/\Aspec/)).to be_empty
    end

    it "installs through Bundler from a git URL" do
      repository = folder_of({})
      Gem::Package.new(source_gem).extract_files(repository)
      FileUtils.cp("#{Processes::ROOT}/opencl_rb.gemspec", repository)
      succeeding(run("git init -q && git add . && git -c user.name=spec -c user.email=spec@example.org commit -qm gem", chdir: repository))
      project = folder_of({ "Gemfile" => %(gem "opencl_rb", git: "file://#{repository}"\n) })
      settings = { env: { **Toolbox::UNBUNDLED, **shared_builds, **empty_cache, "BUNDLE_PATH" => "#{project}/bundle" },
                   chdir: project, timeout: 1200 }
      succeeding(run(*Toolbox.tool("bundler", "bundle"), "install", **settings))
      expect(succeeding(run(RbConfig.ruby, "-rbundler/setup", tour, **settings))).to shown
    end

    it "stops without cargo or libclang" do
      { no_cargo => /cargo was not found.\nFix: install Rust/,
        { "LIBCLANG_PATH" => "/none" } => /libclang was not found.\nFix: sudo apt-get/ }.each do |more, message|
        expect(install(RbConfig.ruby, source_gem, more:)).to have_attributes(err: message, status: have_attributes(success?: false))
      end
    end

    # What the installation says, and the Makefile that it writes, where Ruby and Rust say that they are another system's.
    def configured(system, rust, release: "", **more)
      folder = folder_of({ "rustc" => %(#!/bin/sh\necho "rustc #{rust}.0\nhost: #{rust_host(system)}"), "os-release" => release,
                           "as.rb" => %(require "rbconfig"; RbConfig::CONFIG.merge!(#{system.inspect})) })
      File.chmod(0o755, "#{folder}/rustc")
      result = run("unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind os-release /etc/os-release && exec "$@"', "-",
                   RbConfig.ruby, "-r./as", "#{Processes::ROOT}/ext/opencl_rb/extconf.rb",
                   env: { "RUSTC" => "#{folder}/rustc", "LIBCLANG_PATH" => "#{folder}/rustc", **more }, chdir: folder)
      result.status.success? ? File.read("#{folder}/Makefile").delete("\\") : result.err
    end

    def rust_host(system) = system["host_os"].match?(/darwin/) ? "aarch64-apple-darwin" : "x86_64-pc-windows-msvc"

    mac = { "host_os" => "darwin24", "host_cpu" => "arm64", "DLEXT" => "bundle" }
    { [mac, ""] => ["brew install rust", "xcode-select --install"],
      [{ "host_os" => "linux-musl" }, "ID=alpine"] => ["apk add cargo", "apk add build-base clang-dev"],
      [{ "host_os" => "linux-gnu" }, %(ID="rocky"\nID_LIKE="rhel centos fedora")] => ["rustup.rs", "sudo dnf install clang-devel"] }
      .each do |(system, release), advice|
      it "advises #{advice.last}" do
        said = [no_cargo, { "LIBCLANG_PATH" => "/none" }].map { |more| configured(system, "1.88", release:, **more) }
        expect(said).to match(advice.map { |fix| a_string_including("Fix: ", fix) })
      end
    end

    it "stops for a Rust that is too old, or that lacks this Ruby's target" do
      expect(configured(mac, "1.87")).to include("needs Rust 1.88 or later, and this is 1.87")
      expect(configured({ "host_os" => "mingw32" }, "1.100")).to include("rustup target add x86_64-pc-windows-gnu")
    end

    it "makes a bundle for macOS, which finds Ruby in its process" do
      expect(configured(mac, "1.88")).to include("opencl_rb.bundle:", "dynamic_lookup", "build/release/libopencl_rb.dylib")
    end
  end

  describe "precompiled", :native_gems do
    def native_gem(processor) = "#{Processes::ROOT}/pkg/opencl_rb-#{OpenCL::VERSION}-#{processor}-linux-gnu.gem"

    Toolbox::SUPPORTED_RUBIES.each do |version|
      it "installs on Ruby #{version}, with no cargo" do
        expect(run("sh", "-c", "command -v cargo", env: no_cargo).out).to be_empty
        succeeding(install(Toolbox.ruby(version), native_gem("x86_64"), more: no_cargo))
        expect_to_work(Toolbox.ruby(version), **no_cargo)
        expect(File.read(Dir.glob("#{home}/gems/*/LICENSE-THIRD-PARTY").first)).to match(/^magnus .*MIT/).and match(/^opencl3 .*Apache/)
      end
    end

    it "installs on Arm" do
      _, *emulated = Emulators.arm64
      succeeding(run(*emulated, "/usr/bin/ruby3.1", "/usr/bin/gem", "install", "--local", "--no-document", native_gem("aarch64"), env:))
      expect_to_work(*emulated, "/usr/bin/ruby3.1")
    end

    %w[x86_64 aarch64].each do |processor|
      it "needs glibc 2.17 at most on #{processor}, and is not for musl" do
        Gem::Package.new(native_gem(processor)).extract_files(home)
        needed = Dir.glob("#{home}/lib/opencl_rb/*/opencl_rb.so").map do |library|
          succeeding(run("readelf", "--version-info", library)).out.scan(/GLIBC_2\.(\d+)/).flatten.map(&:to_i).max
        end
        expect(needed).to have_attributes(size: Toolbox::SUPPORTED_RUBIES.size).and all(be <= 17)
        fits = "p %w[gnu musl].map { Gem::Package.new(ARGV[0]).spec.platform === Gem::Platform.new(\"#{processor}-linux-\#{_1}\") }"
        expect(run(Toolbox.ruby("4.0"), "-rrubygems/package", "-e", fits, native_gem(processor), env:).out).to eq("[true, false]\n")
      end
    end
  end
end
