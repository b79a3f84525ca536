# frozen_string_literal: true

require_relative "cross"
require_relative "emulators"

setup = ->(platform) { sh "bin/setup-platform", platform }

desc "Check that the extension compiles for macOS and for Arm, and its driver for Windows"
task :cross do
  setup.call("cross")
  Cross.checks.each { |command| sh(*command) }
end

file "tmp/apple.so" => "spec/support/native/apple.c" do |task|
  mkdir_p "tmp"
  sh "gcc", "-shared", "-fPIC", "-O1", "-o", task.name, task.source
end

namespace :spec do
  desc "Run the specs on Rusticl, limited by a layer to what Apple's OpenCL offers"
  task macos: [:compile, "tmp/apple.so"] do
    variables, *command = Toolbox.on(:rusticl_no_doubles)
    layer = { "OPENCL_LAYERS" => File.expand_path("tmp/apple.so") }
    sh({ **variables, **layer }, *command, *Toolbox.rspec, "--tag", "~own_driver")
  end

  desc "Run the specs under qemu, with Debian's arm64 Ruby and PoCL; the first run takes two hours"
  task :arm64 do
    setup.call("arm64")
    sh(*Cross.linux("aarch64", "3.1"))
    folder = Emulators.stage("arm64", "3.1", Cross.linux_library("aarch64"))
    sh(*Emulators.arm64, *Toolbox.rspec("/usr/bin/ruby3.1"), chdir: folder)
  end

  desc "Run the specs under Wine, with a Ruby for Windows and Intel's runtime"
  task :windows do
    setup.call("windows")
    Emulators.install_windows
    sh(*Cross.windows)
    folder = Emulators.stage("fenêtres d'été", Cross::WINDOWS_RUBY, Cross.windows_library)
    sh(*Emulators.windows, *Toolbox.rspec(Emulators.windows_ruby), "--tag", "~own_driver", chdir: folder)
  end

  desc "Install the precompiled gems on each Ruby, and run them"
  task native_gems: "gem:native" do
    setup.call("arm64")
    sh(*Toolbox.rspec, "--tag", "native_gems", "spec/packaging_spec.rb")
  end
end
