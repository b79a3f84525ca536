# frozen_string_literal: true

require "json"
require "rubygems/package"
require "tmpdir"

# The licences of the crates that end up in the extension.
module CrateLicences
  module_function

  def text
    linked = `cargo tree --locked --package opencl_rb --edges normal,no-proc-macro --prefix none --format {p}`
             .scan(/^(\S+) v(\S+)/).uniq
    packages = JSON.parse(`cargo metadata --locked --format-version 1`).fetch("packages")
    crates = packages.select { |crate| crate["source"] && linked.include?(crate.values_at("name", "version")) }
    ["The extension links Rust's standard library (MIT OR Apache-2.0) and these crates.",
     *crates.map { |crate| entry(crate) }].join("\n")
  end

  def entry(crate)
    paths = Dir.glob("#{File.dirname(crate["manifest_path"])}/{LICEN[CS]E,COPYING,NOTICE}*")
    texts = paths.select { |path| File.file?(path) }.map { |path| File.read(path) }
    ["=" * 80, "#{crate["name"]} #{crate["version"]}: #{crate["license"]}", crate["repository"], "", *texts].join("\n")
  end
end

namespace :gem do
  desc "Build the source gem in pkg/"
  task :source do
    mkdir_p "pkg"
    spec = Gem::Specification.load("opencl_rb.gemspec")
    Gem::Package.build(spec, false, false, "pkg/#{spec.file_name}")
  end

  extensions = Toolbox::SUPPORTED_RUBIES.map { |version| Toolbox.extension(version) }

  desc "Build the precompiled Linux gem, for every supported Ruby, in pkg/"
  task native: extensions do
    spec = Gem::Specification.load("opencl_rb.gemspec").dup
    spec.extensions = []
    spec.platform = "#{RbConfig::CONFIG["host_cpu"]}-linux"
    spec.required_ruby_version = [">= #{Toolbox::SUPPORTED_RUBIES.first}",
                                  "< #{Toolbox::SUPPORTED_RUBIES.last.succ}.dev"]
    spec.requirements = spec.requirements.grep_v(/to build/)
    files = spec.files.grep_v(%r{\A(ext/|Cargo\.)}) + extensions
    spec.files = [*files, "LICENSE-THIRD-PARTY"]
    mkdir_p "pkg"
    Dir.mktmpdir do |stage|
      sh "cp", "--parents", *files, stage, verbose: false
      File.write("#{stage}/LICENSE-THIRD-PARTY", CrateLicences.text)
      Dir.chdir(stage) do
        Gem::Package.build(spec, false, false, "#{Toolbox::ROOT}/pkg/#{spec.name}-#{spec.version}-#{spec.platform}.gem")
      end
    end
  end
end
