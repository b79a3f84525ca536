# frozen_string_literal: true

require "fileutils"
require "timeout"
require "tmpdir"

SCRATCH = Dir.mktmpdir("opencl_rb-spec")
ENV["OPENCL_RB_CACHE_DIR"] = "#{SCRATCH}/cache"

require "opencl_rb/rspec"
require_relative "support/arrays"
require_relative "support/blocks"
require_relative "support/envelope"
require_relative "support/gc_stress"
require_relative "support/kernels"
require_relative "support/processes"
require_relative "support/properties"

RSpec.configure do |config|
  config.disable_monkey_patching!
  config.fail_if_no_examples = true
  [Kernels, Processes, Properties].each { |helpers| config.include helpers }
  config.include Arrays, file_path: %r{/spec/arrays/}
  config.include Blocks, file_path: %r{/spec/blocks/}
  config.extend Kernels::Drivers
  # Each has a rake task of its own.
  config.filter_run_excluding :built_in, :native_gems, :packaging, :remote, :types, :valgrind
  config.filter_run_excluding Processes::WINDOWS ? :posix : :windows
  config.define_derived_metadata(file_path: %r{/spec/(safety|tools)/}) { |metadata| metadata[:subprocess] = true }
  config.around { |example| GCStress.during(&example) } if GCStress::IS_ON
  config.after(:suite) { FileUtils.rm_rf(SCRATCH) }
end
