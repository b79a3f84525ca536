# frozen_string_literal: true

require "json"
require "rubygems/package"
require "tmpdir"
require_relative "cross"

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

  desc "Build the precompiled gems for Linux, on both processors and for every supported Ruby, in pkg/"
  task :native do
    sh "bin/setup-platform", "cross"
    mkdir_p "pkg"
    files = Gem::Specification.load("opencl_rb.gemspec").files.grep_v(%r{\A(ext/|Cargo\.)})
    %w[x86_64 aarch64].each do |processor|
      Dir.mktmpdir do |stage|
        sh "cp", "--parents", *files, "exe/opencl_rb", stage, verbose: false
        File.write("#{stage}/LICENSE-THIRD-PARTY", CrateLicences.text)
        Toolbox::SUPPORTED_RUBIES.each do |version|
          sh(*Cross.linux(processor, version))
          mkdir_p File.dirname("#{stage}/#{Toolbox.extension(version)}")
          cp Cross.linux_library(processor), "#{stage}/#{Toolbox.extension(version)}"
        end
        # An older RubyGems drops the "-gnu", which is what keeps the gem from Alpine.
        sh Toolbox::UNBUNDLED, Toolbox.ruby("4.0"), "#{__dir__}/native_gem.rb", "#{processor}-linux-gnu", chdir: stage
      end
    end
  end
end
