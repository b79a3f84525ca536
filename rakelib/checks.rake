# frozen_string_literal: true

desc "Test the core crate"
task("cargo:test") { sh "cargo", "test", "--locked", "--package", "opencl_rb_core" }

desc "Run rustfmt, clippy and RuboCop"
task :lint do
  sh "cargo", "fmt", "--check"
  sh({ "RUBY" => RbConfig.ruby }, "cargo", "clippy", "--locked", "--all-targets", "--", "-D", "warnings")
  sh(*Toolbox.tool("rubocop", "rubocop"))
end

desc "Validate the signatures, and check the specs' calls against them"
task types: :compile do
  sh(*Toolbox.tool("rbs", "rbs"), "-I", "sig", "validate", "--silent")
  checked = [*Toolbox.rspec, "--require", "./spec/support/type_checks"]
  sh(*checked, "--tag", "types", "spec/signatures_spec.rb")
  sh(*checked, "--tag", "~subprocess", "spec/api", "spec/arrays")
end
