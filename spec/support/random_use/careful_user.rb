# frozen_string_literal: true

require_relative "model"
require_relative "pictures"
require_relative "reads"
require_relative "writes"

# Makes right calls at random, on memory of its own, and checks every value against a model in Ruby.
class CarefulUser < User
  include Pictures
  include Reads
  include Writes

  SOURCE = "kernel void add(global int *out, int value) { out[get_global_id(0)] += value; }"
  # Sub-buffers start at multiples of this, on every driver.
  ALIGNED = 128
  WIDTH = 8
  MAKING = %i[make_buffer make_part make_image make_copy release].freeze
  WRITING = %i[write write_by_pinned fill copy launch launch_behind_user_event cancel replay write_mapped write_box copy_box
               migrate write_image fill_image copy_image image_to_buffer buffer_to_image].freeze
  READING = %i[read read_by_pinned read_mapped read_box read_image read_later snapshot lazy_array redeem].freeze

  def initialize(seed)
    super
    @buffers = []
    @images = []
    # Each is an expected value, and a Proc that should still give it whatever has been written since.
    @promises = []
  end

  def run(steps)
    super
    [*@buffers, *@images].each { |memory| expect(contents(memory), memory.values, "the end") }
  end

  def step
    @action = @buffers.size < 3 ? :make_buffer : pick([*MAKING, *WRITING, *READING, *READING])
    catch(:nothing_to_call) { __send__(@action) }
  rescue Interruption
    count("interrupted")
  rescue OpenCL::DriverError => e
    # A failed user event shows at anybody's next wait on the queue.
    e.function == "clWaitForEvents" ? count("told of a failure") : raise
  end

  private

  def pick(list) = list.sample(random: @random) || throw(:nothing_to_call)

  def numbers(count) = Array.new(count) { @random.rand(-1000..1000) }

  def keep(list, memory) = list.push(memory).then { list.shift if list.size > 8 }

  def order = flip ? {} : { queue: @queue ||= context.command_queue }

  def span(memory) = @random.rand(memory.size).then { |offset| { offset:, size: @random.rand(1..(memory.size - offset)) } }

  def slice(values, span) = values[span[:offset], span[:size]]

  def expect(got, want, what = @action)
    raise WrongValue, "#{what}: got #{got.inspect[0, 400]}, want #{want.inspect[0, 400]}" unless got == want

    count("checked")
  end

  def contents(memory)
    memory.real.to_a
  rescue OpenCL::DriverError => e
    e.function == "clWaitForEvents" ? retry : raise
  end

  # The block puts +values+ at +indices+. If it is cut short, each element is either old or new.
  def change(memory, indices, values, &)
    wanted = memory.values.tap { |all| indices.zip(values) { |index, value| all[index] = value } }
    interruptibly(&)
    memory.values = wanted
  rescue Interruption, OpenCL::DriverError
    found = contents(memory)
    expect(found, found.zip(memory.values, wanted).map { |value, old, new| value == old ? old : new }, "#{@action}, cut short")
    memory.values = found
    raise
  end

  def change_span(memory, offset, values, &) = change(memory, offset...offset + values.size, values, &)

  def make_buffer
    values = numbers(pick([WIDTH * 2, WIDTH * 32, 3 * ALIGNED, 3 * ALIGNED, 9000]))
    is_svm = @random.rand(6).zero? && context.device.supports?(:svm)
    keep(@buffers, Modelled.of(interruptibly { is_svm ? context.svm(:int, values) : context.buffer(:int, values, pooled: flip) }, values))
  end

  def make_part
    whole = pick(@buffers.select { |buffer| buffer.size > ALIGNED })
    offset = @random.rand(whole.size / ALIGNED) * ALIGNED
    part = interruptibly { whole.real.sub_buffer(offset:, size: ALIGNED) }
    keep(@buffers, Modelled.new(part, whole.store, whole.offset + offset, ALIGNED))
  end

  def make_image
    values = numbers(WIDTH * WIDTH)
    keep(@images, Modelled.of(interruptibly { context.image(:r, :signed_int32, values, size: [WIDTH, WIDTH]) }, values))
  end

  def make_copy
    list = pick([@buffers, @images])
    pick(list).then { |memory| keep(list, Modelled.of(interruptibly { memory.real.dup }, memory.values)) }
  end

  def release
    list = pick([@buffers, @images])
    memory = pick(list)
    list.delete_if { |other| other.equal?(memory) }
    @promises.reject! { |_, _, source| source&.shares?(memory) }
    interruptibly { memory.real.release }
  end
end
