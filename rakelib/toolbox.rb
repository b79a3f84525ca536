# frozen_string_literal: true

require "rbconfig"

# Where bin/setup puts the other Rubies and drivers, and how the tasks use them.
module Toolbox
  ROOT = File.expand_path("..", __dir__)
  FOLDER = ENV.fetch("OPENCL_RB_TOOLBOX") { File.join(Dir.home, ".cache/opencl_rb-dev") }
  SUPPORTED_RUBIES = %w[3.1 3.2 3.3 3.4 4.0].freeze
  THIS_RUBY = RUBY_VERSION[/\d+\.\d+/]
  RUSTICL = { "OCL_ICD_VENDORS" => "libRusticlOpenCL.so.1", "RUSTICL_ENABLE" => "llvmpipe",
              "RUSTICL_DEVICE_TYPE" => "gpu", "RUSTICL_FEATURES" => nil }.freeze
  # The variables that choose each. The one whose specs take longest comes first.
  DRIVERS = {
    oclgrind: { "OCL_ICD_VENDORS" => "/usr/lib/oclgrind/liboclgrind-rt-icd.so" },
    pocl7: { "OCL_ICD_VENDORS" => "#{FOLDER}/pocl7/etc/OpenCL/vendors" },
    intel: { "OCL_ICD_VENDORS" => "#{FOLDER}/intel/etc/OpenCL/vendors" },
    rusticl: { **RUSTICL, "RUSTICL_FEATURES" => "fp64" },
    rusticl_no_doubles: RUSTICL
  }.freeze
  # For a Ruby other than the one that Bundler set up.
  UNBUNDLED = %w[RUBYOPT RUBYLIB BUNDLE_GEMFILE BUNDLER_SETUP].to_h { |name| [name, nil] }.freeze

  module_function

  def ruby(version) = version == THIS_RUBY ? RbConfig.ruby : installed("#{FOLDER}/ruby#{version}/bin/ruby")

  def installed(path) = File.exist?(path) ? path : abort("#{path} is missing; run bin/setup --all")

  # What goes before a command to run it on one of the DRIVERS.
  def on(driver)
    variables = DRIVERS.fetch(driver)
    return [variables.transform_values { |path| installed(path) }] unless variables.key?("RUSTICL_ENABLE")

    # It needs a newer Debian's libraries, glibc among them, so they lie over the system's for this command alone.
    overlay = 'mount -t overlay overlay -o "lowerdir=$0:/usr/lib" /usr/lib && exec "$@"'
    [variables, "unshare", "--map-root-user", "--mount", "sh", "-c", overlay, installed("#{FOLDER}/rusticl/usr/lib")]
  end

  def extension(version) = "lib/opencl_rb/#{version}/opencl_rb.so"

  # Runs a gem's executable in any Ruby. RSpec looks in spec/ only when it runs under its own name.
  def tool(gem, executable, ruby = RbConfig.ruby)
    [ruby, "-e", "$0 = '#{executable}'; load Gem.bin_path('#{gem}', $0)", "--"]
  end

  def rspec(ruby = RbConfig.ruby) = tool("rspec-core", "rspec", ruby)
end
