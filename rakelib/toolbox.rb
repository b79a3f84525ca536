# frozen_string_literal: true

require "rbconfig"

# Where bin/setup puts the other Rubies and drivers, and how the tasks use them.
module Toolbox
  ROOT = File.expand_path("..", __dir__)
  FOLDER = ENV.fetch("OPENCL_RB_TOOLBOX") { File.join(Dir.home, ".cache/opencl_rb-dev") }
  SUPPORTED_RUBIES = %w[3.1 3.2 3.3 3.4 4.0].freeze
  THIS_RUBY = RUBY_VERSION[/\d+\.\d+/]
  # What OCL_ICD_VENDORS is set to for each.
  DRIVERS = {
    pocl7: "#{FOLDER}/pocl7/etc/OpenCL/vendors", intel: "#{FOLDER}/intel/etc/OpenCL/vendors",
    oclgrind: "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
  }.freeze
  # For a Ruby other than the one that Bundler set up.
  UNBUNDLED = %w[RUBYOPT RUBYLIB BUNDLE_GEMFILE BUNDLER_SETUP].to_h { |name| [name, nil] }.freeze

  module_function

  def ruby(version) = version == THIS_RUBY ? RbConfig.ruby : installed("#{FOLDER}/ruby#{version}/bin/ruby")

  def installed(path) = File.exist?(path) ? path : abort("#{path} is missing; run bin/setup --all")

  def extension(version) = "lib/opencl_rb/#{version}/opencl_rb.so"

  # Runs a gem's executable in any Ruby. RSpec looks in spec/ only when it runs under its own name.
  def tool(gem, executable, ruby = RbConfig.ruby)
    [ruby, "-e", "$0 = '#{executable}'; load Gem.bin_path('#{gem}', $0)", "--"]
  end

  def rspec(ruby = RbConfig.ruby) = tool("rspec-core", "rspec", ruby)
end
