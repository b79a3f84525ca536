# frozen_string_literal: true

require_relative "rakelib/side_by_side"
require_relative "rakelib/toolbox"

desc "Run cargo's tests, the linters, the specs and the type checks"
task default: %w[cargo:test lint spec types]

desc "Also run the specs on every driver and Ruby 4.0, and try valgrind, the source gem and other systems' compilers"
task :everything do
  SideBySide.run("compile", "cargo:test lint")
  # The longest come first. Those that share a build folder, or fill and then use the system PoCL's cache, go in turn.
  drivers = Toolbox::DRIVERS.keys.map { |name| "spec:#{name}" }
  SideBySide.run("spec:packaging spec:ruby4", *drivers.shift(2), "types spec:untyped", "cross", *drivers,
                 "spec:valgrind", "spec:remote", "spec:built_in")
end
