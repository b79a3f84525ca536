# frozen_string_literal: true

require_relative "model"

# Makes right calls at random, on memory of its own, and checks every value against a model in Ruby.
class CarefulUser < User
  SOURCE = "kernel void add(global int *out, int value) { out[get_global_id(0)] += value; }"
  # Sub-buffers start at multiples of this, on every driver.
  ALIGNED = 128
  WIDTH = 8
  MAKING = %i[make_buffer make_part make_image make_copy release].freeze
  WRITING = %i[write write_by_pinned fill copy launch launch_behind_user_event replay write_mapped write_box copy_box migrate
               write_image fill_image copy_image image_to_buffer buffer_to_image].freeze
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
    # A wild user's failed user event shows at anybody's next wait on the queue.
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
    @promises.reject! { |*, source| source&.shares?(memory) }
    interruptibly { memory.real.release }
  end

  def write
    buffer = pick(@buffers)
    offset, size = span(buffer).values
    data = pick([numbers(size), (offset...offset + size)])
    way = pick(%i[write write_async])
    change_span(buffer, offset, data.to_a) { buffer.real.public_send(way, flip ? data : data.to_a.pack("l*"), offset:, **order) }
  end

  def write_by_pinned
    buffer = pick(@buffers)
    offset, size = span(buffer).values
    values = numbers(size)
    change_span(buffer, offset, values) { context.pinned(:int, values) { |pinned| buffer.real.write_async(pinned, offset:, **order) } }
  end

  def fill
    buffer = pick(@buffers)
    part = span(buffer)
    values = numbers(1) * part[:size]
    change_span(buffer, part[:offset], values) { buffer.real.fill(values.first, **part, **order) }
  end

  def copy
    source = pick(@buffers)
    part = span(source)
    target = pick(@buffers.select { |other| !other.shares?(source) && other.size >= part[:size] })
    to = @random.rand(0..(target.size - part[:size]))
    change_span(target, to, slice(source.values, part)) { source.real.copy_to(target.real, **part, to:, **order) }
  end

  def adding
    buffer = pick(@buffers)
    amount, = numbers(1)
    add = program[:add]
    change_span(buffer, 0, buffer.values.map { |value| value + amount }) do
      yield ->(way = :call, **more) { add.public_send(way, buffer.real, amount, global: buffer.size, local: 8, **more) }
    end
  end

  def launch = adding { |add| add.call(pick(%i[call call enqueue]), **order) }

  def launch_behind_user_event
    adding { |add| context.device.supports?(:user_events) ? gated(:complete) { |gate| add.call(after: gate, **order) } : add.call }
  end

  def replay = adding { |add| context.record { add.call }.call }

  def write_mapped
    buffer = pick(@buffers)
    part = span(buffer)
    values = numbers(part[:size])
    change_span(buffer, part[:offset], values) { buffer.real.mapped(:write, **part, **order) { |view| view.write(values) } }
  end

  def grid = pick(@buffers.reject { |buffer| buffer.real.svm? }).then { |buffer| [buffer, [WIDTH, buffer.size / WIDTH]] }

  def write_box
    buffer, shape = grid
    box = Box.within(*shape, @random)
    values = numbers(box.indices.size)
    change(buffer, box.indices, values) { buffer.real.write_rect(values, shape:, **box.keywords, **order) }
  end

  def copy_box
    (source, shape), (target, target_shape) = Array.new(2) { grid }
    from = Box.within(*shape, @random)
    to = from.moved(*target_shape, @random)
    throw :nothing_to_call if to.nil? || source.shares?(target)
    change(target, to.indices, source.values.values_at(*from.indices)) do
      source.real.copy_rect_to(target.real, shape:, **from.keywords, to: to.origin, target_shape:, **order)
    end
  end

  def migrate = pick(@buffers).then { |buffer| change(buffer, [], []) { buffer.real.migrate(host: flip, **order) } }

  def picture = [pick(@images), Box.within(WIDTH, WIDTH, @random)]

  def write_image
    image, box = picture
    values = numbers(box.indices.size)
    change(image, box.indices, values) { image.real.write(values, **box.keywords, **order) }
  end

  def fill_image
    image, box = picture
    value, = numbers(1)
    change(image, box.indices, [value] * box.indices.size) { image.real.fill(value, **box.keywords, **order) }
  end

  def copy_image
    source, from = picture
    target = pick(@images.reject { |other| other.shares?(source) })
    to = from.moved(WIDTH, WIDTH, @random)
    change(target, to.indices, source.values.values_at(*from.indices)) { source.real.copy_to(target.real, **from.keywords, to: to.origin, **order) }
  end

  def beside_buffer
    image, box = picture
    buffer = pick(@buffers.select { |it| !it.real.svm? && it.size >= box.indices.size })
    yield image, box, buffer, @random.rand(0..(buffer.size - box.indices.size))
  end

  def image_to_buffer
    beside_buffer do |image, box, buffer, to|
      change_span(buffer, to, image.values.values_at(*box.indices)) { image.real.copy_to(buffer.real, **box.keywords, to:, **order) }
    end
  end

  def buffer_to_image
    beside_buffer do |image, box, buffer, offset|
      change(image, box.indices, buffer.values[offset, box.indices.size]) { image.real.copy_from(buffer.real, offset:, **box.keywords, **order) }
    end
  end

  def reading
    buffer = pick(@buffers)
    part = span(buffer)
    expect(interruptibly { yield buffer.real, part }, slice(buffer.values, part))
  end

  def read = reading { |buffer, part| flip ? buffer.to_a(**part, **order) : buffer.read(**part, **order).unpack("l*") }

  def read_by_pinned
    reading { |buffer, part| context.pinned(:int, size: part[:size]) { |into| buffer.read_async(**part, into:, **order) && into.to_a } }
  end

  def read_mapped = reading { |buffer, part| buffer.mapped(:read, **part, **order, &:to_a) }

  def read_box
    buffer, shape = grid
    box = Box.within(*shape, @random)
    expect(interruptibly { buffer.real.read_rect(shape:, **box.keywords, **order).unpack("l*") }, buffer.values.values_at(*box.indices))
  end

  def read_image
    image, box = picture
    expect(interruptibly { image.real.to_a(**box.keywords, **order) }, image.values.values_at(*box.indices))
  end

  def promising
    buffer = pick(@buffers)
    part = span(buffer)
    keep(@promises, [slice(buffer.values, part), interruptibly { yield buffer.real, part }, buffer])
  end

  def read_later = promising { |buffer, part| buffer.read_async(**part, **order).then { |read| -> { (flip ? read : read.dup).to_a } } }

  def snapshot
    promising do |buffer, part|
      snapshot = buffer.snapshot(**part)
      -> { snapshot.place.then { |memory, offset| memory.to_a(offset:, size: part[:size]) } }
    end
  end

  def lazy_array
    buffer = pick(@buffers)
    doubled = interruptibly { OpenCL::NDArray.from_buffer(buffer.real) * 2 }
    keep(@promises, [buffer.values.map { |value| value * 2 }, -> { doubled.to_a }, buffer])
  end

  def redeem
    want, fetch, = pick(@promises)
    expect(interruptibly { fetch.call }, want)
  end
end
