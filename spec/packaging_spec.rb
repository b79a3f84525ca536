# frozen_string_literal: true

require "rubygems/package"
require_relative "../rakelib/toolbox"

RSpec.describe "the packaged gem", :packaging do
  let(:home) { folder_of({}, "gem home") }
  # Only the crates from the registry are found built there: an installed gem's own have another path.
  # Optimising would take most of the time, and the precompiled gem's builds try that.
  let(:shared_builds) do
    { "CARGO_BUILD_BUILD_DIR" => "#{Processes::ROOT}/target", "CARGO_PROFILE_RELEASE_OPT_LEVEL" => "0",
      "CARGO_PROFILE_RELEASE_LTO" => "off" }
  end
  let(:env) { { **Toolbox::UNBUNDLED, **shared_builds, "GEM_HOME" => home, "GEM_PATH" => home } }
  let(:no_cargo) { { "PATH" => "/usr/bin:/bin", "HOME" => folder_of({}), "CARGO_HOME" => nil, "CARGO" => nil } }
  let(:saxpy) { "#{Processes::ROOT}/examples/saxpy.rb" }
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

  def expect_to_work(ruby, more = {})
    settings = { env: { **env, **empty_cache, **more }, chdir: home }
    expect(succeeding(run(ruby, saxpy, **settings))).to have_attributes(out: start_with("[12.0, 24.0, 36.0]"), err: "")
    expect(succeeding(run(ruby, "#{home}/bin/opencl_rb", "doctor", **settings)).out).to include("OpenCL can run.")
  end

  [Toolbox::SUPPORTED_RUBIES.first, Toolbox::SUPPORTED_RUBIES.last].each do |version|
    it "installs from source on Ruby #{version}, and leaves no build folder" do
      succeeding(install(Toolbox.ruby(version), source_gem))
      expect_to_work(Toolbox.ruby(version))
      expect(Dir.glob("**/{build,target,spec,bench}", base: home).grep_v(/\Aspec/)).to be_empty
    end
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
    expect(succeeding(run(RbConfig.ruby, "-rbundler/setup", saxpy, **settings))).to have_attributes(out: start_with("[12.0"), err: "")
  end

  it "names a missing cargo or libclang, with the fix" do
    { no_cargo => /cargo was not found.\nFix: install Rust/,
      { "LIBCLANG_PATH" => "/none" } => /libclang was not found.\nFix: sudo apt-get/ }.each do |more, message|
      expect(install(RbConfig.ruby, source_gem, more:))
        .to have_attributes(err: message, status: have_attributes(success?: false))
    end
  end

  Toolbox::SUPPORTED_RUBIES.each do |version|
    it "installs precompiled on Ruby #{version}, with no cargo" do
      expect(run("sh", "-c", "command -v cargo", env: no_cargo).out).to be_empty
      path = Dir.glob("#{Processes::ROOT}/pkg/opencl_rb-#{OpenCL::VERSION}-*-linux.gem").first
      succeeding(install(Toolbox.ruby(version), path, more: no_cargo))
      expect_to_work(Toolbox.ruby(version), no_cargo)
      expect(File.read(Dir.glob("#{home}/gems/*/LICENSE-THIRD-PARTY").first)).to match(/^magnus .*MIT/).and match(/^opencl3 .*Apache/)
    end
  end
end
