# frozen_string_literal: true

require "open3"
require "rbconfig"

# Runs scripts as a user would, each in a process of its own.
module Processes
  TOOLBOX = ENV.fetch("OPENCL_RB_TOOLBOX") { "#{Dir.home}/.cache/opencl_rb-dev" }
  ROOT = File.expand_path("../..", __dir__)
  # What to stretch each time limit by. The tasks that emulate set it.
  SLOWDOWN = Integer(ENV.fetch("SLOWDOWN", GCStress::IS_ON ? 20 : 1))
  RUBY = [RbConfig.ruby, "-I#{ROOT}/lib"].freeze
  CC = ENV.fetch("CC", "gcc").split.freeze
  WINDOWS = Gem.win_platform?
  UNDER_QEMU = ENV.key?("UNDER_QEMU")
  LOADER = WINDOWS ? "OpenCL.dll" : "libOpenCL.so.1"
  OCL_ICD = Dir.glob("/usr/lib/#{RbConfig::CONFIG["host_cpu"]}-linux-gnu/libOpenCL.so.1").first
  CLBLAST = WINDOWS ? "clblast.dll" : "/usr/lib/#{RbConfig::CONFIG["host_cpu"]}-linux-gnu/libclblast.so.1".freeze
  OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
  # The system's PoCL, whatever driver the suite is on.
  SYSTEM_POCL = { "OCL_ICD_VENDORS" => nil, "OCL_ICD_FILENAMES" => nil, "OPENCL_RB_DEVICE" => nil, "OPENCL_RB_LIBRARY" => OCL_ICD }.freeze
  PRELUDE = <<~RUBY.freeze
    require "opencl_rb"
    $stdout.sync = true#{"; GC.stress = #{GCStress::MODE}" if GCStress::IS_ON}
    def kernels = $kernels ||= OpenCL.build_file(#{Kernels::PATH.inspect})
    def ctrl_c = Process.kill(:INT, #{WINDOWS ? "Process.pid" : 0})
    def attempt
      yield
    rescue Exception => e
      puts "\#{e.class}: \#{e.message}"
    end
  RUBY

  Result = Struct.new(:out, :err, :status) do
    def lines = out.lines(chomp: true)
  end

  def run(*command, env: {}, timeout: 180, **options)
    Open3.popen3(env, *command, (WINDOWS ? :new_pgroup : :pgroup) => true, **options) do |input, out, err, process|
      input.close
      readers = [out, err].map { |io| Thread.new { io.read.force_encoding("UTF-8").scrub } }
      yield process.pid if block_given?
      has_ended = process.join(timeout * SLOWDOWN)
      Process.kill(:KILL, WINDOWS ? process.pid : -process.pid) unless has_ended
      Result.new(*readers.map(&:value), process.value).tap { |result| raise "still running after #{timeout} s: #{result}" unless has_ended }
    end
  end

  def script_file(script) = "#{folder_of({ "script.rb" => "#{PRELUDE}#{script}" })}/script.rb"

  # Fails unless the script ends well.
  def ruby(script, **options, &) = succeeding(run(*RUBY, script_file(script), **options, &))

  # On Windows, Ruby loses the accents of the main script's folder, so one that needs that is loaded.
  def ruby_file(path, *arguments, **options)
    loader = WINDOWS && File.read(path).match?(/__dir__|require_relative/) ? ["-e", "$0 = ARGV.shift; load $0"] : []
    succeeding(run(*RUBY, *loader, path, *arguments.map(&:to_s), **options))
  end

  def succeeding(result) = result.status.success? ? result : raise("it ended with #{result.status}:\n#{result.out}\n#{result.err}")

  def cli(*arguments, **options) = run(*RUBY, "#{ROOT}/exe/opencl_rb", *arguments, **options)

  def native_library(name)
    "#{SCRATCH}/#{name}.so".tap do |path|
      succeeding(run(*CC, "-shared", "-fPIC", "-O1", "-o", path, "#{__dir__}/native/#{name}.c")) unless File.exist?(path)
    end
  end

  def empty_cache = { "OPENCL_RB_CACHE_DIR" => folder_of({}) }

  # Adds to +env+ a cache that knows no build, but that PoCL's linker works, which takes seconds to find out.
  def fresh_cache(env = {})
    seed = "#{SCRATCH}/linker#{env.hash}"
    ruby('OpenCL.build("", cache: false)', env: { **env, "OPENCL_RB_CACHE_DIR" => Dir.mkdir(seed) && seed }) unless File.exist?(seed)
    { **env, **empty_cache.tap { |cache| FileUtils.cp_r("#{seed}/.", cache["OPENCL_RB_CACHE_DIR"]) } }
  end

  def layer(*faults) = { **fresh_cache({ **SYSTEM_POCL, "OPENCL_LAYERS" => native_library("layer") }), "LAYER_FAULTS" => faults.join(",") }

  def vendors(files) = { **fresh_cache(SYSTEM_POCL), "OCL_ICD_VENDORS" => folder_of(files) }

  def pocl_icd = File.read("/etc/OpenCL/vendors/pocl.icd")

  # A tool that CI always has, and that another machine may lack.
  def needs(*paths)
    folders = ENV.fetch("PATH").split(File::PATH_SEPARATOR)
    lacking = paths.reject { |path| File.exist?(path) || folders.any? { |folder| File.exist?("#{folder}/#{path}") } }
    return if lacking.empty?

    ENV["CI"] ? raise("#{lacking.join(", ")} is missing") : skip("#{lacking.join(", ")} is not installed")
  end

  # Runs a script with NumPy and safetensors.
  def python(script, **options)
    needs(program = ENV.fetch("PYTHON", "#{TOOLBOX}/python/bin/python"))
    succeeding(run(program, "-c", "import numpy as np\n#{script}", **options))
  end

  def eventually(seconds = 20)
    Timeout.timeout(seconds * SLOWDOWN) { sleep 0.02 until yield }
    true
  rescue Timeout::Error
    false
  end
end
