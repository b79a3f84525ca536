# frozen_string_literal: true

desc "Test the crates that need no Ruby, and that no crate has a circle among its modules"
task("cargo:test") { sh "cargo", "test", "--locked", "--workspace", "--exclude", "opencl_rb" }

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
  sh(*checked, "--tag", "~subprocess", "--tag", "~stepwise", "spec/api", "spec/arrays", "spec/blocks")
end
