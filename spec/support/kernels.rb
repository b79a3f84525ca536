# frozen_string_literal: true

# The kernels that most specs share, and what they need to know of the driver.
module Kernels
  PATH = File.join(__dir__, "kernels.cl")

  module Drivers
    def simulator? = OpenCL.device.name.start_with?("Oclgrind")

    def pocl? = OpenCL.device.platform.name == "Portable Computing Language"

    def pocl_before_7? = pocl? && OpenCL.device.driver_version.to_i < 7

    def rusticl? = OpenCL.device.platform.name == "rusticl"

    def intel? = OpenCL.device.platform.name.start_with?("Intel")

    def doubles? = OpenCL.device.supports?(:double)

    # The widest real type.
    def real = doubles? ? :double : :float

    def gpu? = OpenCL.device.gpu?
  end
  include Drivers

  def self.program = @program ||= OpenCL.build_file(PATH)

  # Enough for `busy` to take about half a second.
  def self.rounds
    @rounds ||= OpenCL.buffer(:uint, [3]) do |state|
      # The best of three, since a run that a loaded machine held up would make it far too few.
      time = ->(rounds) { Array.new(3) { Kernels.seconds { program[:busy].enqueue(state, rounds, global: 1).wait } }.min }
      rounds = Enumerator.produce(10_000) { |count| count * 4 }.find { |count| time[count] > 0.03 }
      [(rounds * 0.5 / time[rounds]).to_i, (2**32) - 1].min
    end
  end

  def self.seconds
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    yield
    Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
  end

  def kernel(name) = Kernels.program[name]

  def ints(*values) = OpenCL.buffer(:int, values)

  def floats(*values) = OpenCL.buffer(:float, values)

  # Sub-buffers of 32-bit elements start at multiples of this.
  def sub_buffer_step = OpenCL.device.mem_base_addr_align / 32

  def keep_busy(state = OpenCL.buffer(:uint, [3]), **keywords) = kernel(:busy).enqueue(state, Kernels.rounds, global: 1, **keywords)

  # Writes the files into a new folder, and gives its path.
  def folder_of(files, name = "files")
    File.join(Dir.mktmpdir(nil, SCRATCH), name).tap do |folder|
      FileUtils.mkdir_p(folder)
      files.each do |path, content|
        FileUtils.mkdir_p(File.dirname("#{folder}/#{path}"))
        File.binwrite("#{folder}/#{path}", content)
      end
    end
  end

  # What a program's kernel `answer(global int *)` writes.
  def answer_of(program)
    program.context.buffer(:int, size: 1) do |out|
      program[:answer].call(out, global: 1)
      out[0]
    end
  end

  # The RSpec support checks every launch, where a script checks the first of each kind.
  def as_in_a_script
    internal("Native").check_all_by_default(false)
    yield
  ensure
    internal("Native").check_all_by_default(true)
  end

  # The BoundsError that the block's launches end in, if any.
  def overrun
    yield
    OpenCL.finish
    nil
  rescue OpenCL::BoundsError => e
    e
  end

  def answering(expression) = "kernel void answer(global int *out) { out[0] = #{expression}; }\n"
end
