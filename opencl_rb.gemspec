# frozen_string_literal: true

require_relative "lib/opencl_rb/version"

Gem::Specification.new do |spec|
  spec.name = "opencl_rb"
  spec.version = OpenCL::VERSION
  spec.authors = ["The opencl_rb authors"]
  spec.summary = "Safe, fast OpenCL for Ruby"
  spec.description = "Runs OpenCL kernels and fused array expressions on CPUs and GPUs, with checked arguments, " \
                     "GC-safe release, and exceptions in place of driver crashes."
  spec.license = "MIT"
  spec.homepage = "https://rubygems.org/gems/opencl_rb"
  spec.metadata = { "documentation_uri" => "https://www.rubydoc.info/gems/opencl_rb",
                    "rubygems_mfa_required" => "true" }
  spec.required_ruby_version = ">= 3.1"
  spec.requirements = ["an OpenCL driver", "to build: Rust 1.88 or later, and libclang"]

  spec.files = Dir.glob(%w[lib/**/*.rb sig/**/*.rbs docs/*.{md,png,svg} ext/*/src/**/*.{rs,cl,rb}
                           ext/*/Cargo.toml ext/opencl_rb/*.rb Cargo.{toml,lock} README.md LICENSE
                           .yardopts], base: __dir__)
  spec.extensions = ["ext/opencl_rb/extconf.rb"]
  spec.bindir = "exe"
  spec.executables = ["opencl_rb"]
end
