# frozen_string_literal: true

# Calls the public API at random, rightly and wrongly, on objects that it shares with others of its kind.
class WildUser < User
  # No launch of these can go out of bounds, since the gem makes no promise for one that does.
  SOURCE = <<~CL
    kernel void touch(global int *a, global const float *b, local int *c, uint d, float2 e) {}
    kernel void look(read_only image2d_t a, sampler_t b) { volatile float4 seen = read_imagef(a, b, (float2)(0.5f)); }
    kernel void scan(read_only image1d_buffer_t a, global void *b) { volatile float4 seen = read_imagef(a, 0); }
  CL
  DOCUMENTED = [ArgumentError, TypeError, RangeError, IndexError, OpenCL::Error].freeze
  TYPES = %i[int int float float float3 void uchar half].freeze
  ODD = [nil, -1, 2**31, 2**63, 2**64, 10**40, 0.5, Float::NAN, 1r, 2i, "", "text\0", :name, [], [nil], [[1], 2], {}, 1.., true, Object.new]
        .freeze
  CALLS = [
    proc { context.buffer(type, size: number, fill: number, pooled: flip) }, proc { context.buffer(type, numbers) },
    proc { context.buffer(type, bytes: maybe("\0" * 48)) }, proc { context.svm(type, size: number) },
    proc { context.pinned(type, size: number) },
    proc { context.command_queue(profiling: flip) }, proc { context.sampler(filter: maybe(:linear)) },
    proc { context.image(:rgba, maybe(:float), size: [number, number]) }, proc { OpenCL.local(type, number) },
    proc { OpenCL.scalar(type, number) },
    proc { own(:Buffer).to_a(offset: number, size: number, **order) }, proc { own(:Buffer).write(numbers, offset: number, **order) },
    proc { own(:Buffer)[maybe(number..number.then { |last| last if last.is_a?(Integer) })] }, proc { own(:Buffer)[number] = number },
    proc { own(:Buffer).fill(number, offset: number, **order) },
    proc { own(:Buffer).copy_to(pick(:Buffer), size: number, to: number, **order) },
    proc { own(:Buffer).as(type) }, proc { own(:Buffer).dup }, proc { own(:Buffer).sub_buffer(offset: maybe(0), size: number) },
    proc { own(:Buffer).read_async(**order) }, proc { own(:Buffer).write_async(flip ? numbers : pick(:HostView), **order) },
    proc { own(:Buffer).read(size: number, into: pick(:HostView)) }, proc { own(:Buffer).snapshot(offset: number) },
    proc { own(:Snapshot).place.first },
    proc { own(:Buffer).mapped(maybe(:write), size: number) { |view| view.tap { step } } },
    proc { own(:Buffer).read_rect(shape: maybe([2, 2]), origin: [number, 0], size: maybe([1, 2])) },
    proc { own(:HostView).write(numbers, offset: number) }, proc { own(:HostView).to_a }, proc { own(:AsyncRead).to_a },
    proc { own(:Image).fill(number, origin: [number, number]).read },
    proc { own(:Image).copy_from(pick(:Buffer), offset: number) },
    proc { context.image(:rgba, :float, size: sides, layers: (number if flip), buffer: (pick(:Buffer) if flip)) },
    proc { own(:Image).then { |image| image.write(image.read(**order), **order).dup } },
    proc { own(:Image).copy_to(pick(:Image), origin: sides(0), size: sides(1)) },
    proc { own(:Buffer).write_rect(numbers, shape: maybe([2, 2]), size: [1, number], **order) },
    proc { own(:Buffer).copy_rect_to(pick(:Buffer), shape: [2, 2], size: maybe([1, 2]), to: [number, 0], **order) },
    proc { own(:Buffer).migrate(host: flip, **order) }, proc { (OpenCL::NDArray.from_buffer(pick(:Buffer)) + number).sum },
    proc { context.buffer(type, size: 128).then { |whole| keep(whole).sub_buffer(offset: maybe(32 * @random.rand(4)), size: number) } },
    proc { context.record { own(:Buffer).fill(number).copy_to(pick(:Buffer), size: number) } },
    proc { OpenCL.profile { step }.to_s },
    proc { gated(flip ? :complete : :fail) { |gate| launch(:enqueue, after: gate) } },
    proc { own(:Image).copy_to(pick(flip ? :Image : :Buffer), to: maybe(nil)) },
    proc { launch(:call) }, proc { launch(:enqueue, **order) },
    proc { look }, proc { context.record { look } },
    proc { context.record { launch(:call) } }, proc { own(:Recording).call(after: maybe(nil)) },
    proc { own(:Event).wait(timeout: maybe(30)).duration }, proc { own(:Event).on_complete(&:inspect) },
    proc { OpenCL.wait(pick(:Event), pick(:Event)) },
    proc { own(:CommandQueue).barrier(after: pick(:Event)) }, proc { own(:CommandQueue).finish },
    proc { context.build("", options: odd, define: { A: odd }, timeout: maybe(nil), isolate: false) if @random.rand(20).zero? },
    proc { own(:Resource).inspect }, proc { own(:Resource) == pick(:Resource) }, proc { own(:Resource).release },
    proc { own(:Resource).release }, proc { own(:Resource).dup }, proc { own(:Resource).clone }, proc { own(:Resource).freeze },
    proc { @random.rand(25).zero? ? GC.compact : GC.start(full_mark: false) }
  ].freeze

  def initialize(seed, objects)
    super(seed)
    @objects = objects
  end

  def step
    result = catch(:nothing_to_call) { interruptibly { instance_exec(&CALLS.sample(random: @random)) }.tap { count("returned") } }
    keep(result) if result.is_a?(OpenCL::Resource) || result.is_a?(OpenCL::Snapshot)
  rescue Interruption
    count("interrupted")
  rescue *DOCUMENTED => e
    e.instance_of?(OpenCL::Error) ? raise : count(e.class.name)
  end

  private

  def keep(object) = @objects[@random.rand(150)] = object

  def type = maybe([*TYPES, OpenCL.struct("S", a: :int, b: [:char, 3])].sample(random: @random))

  def sides(side = nil) = Array.new(@random.rand(1..3)) { side || number }

  def odd = ODD.sample(random: @random)

  def maybe(value) = @random.rand(12).zero? ? odd : value

  def number
    return [0, 0, 1, 2, 4, 12].sample(random: @random) if @random.rand(15).positive?

    odd.then { |value| value.equal?(2**31) ? 2**60 : value }
  end

  def numbers = maybe(Array.new(@random.rand(5)) { number })

  def own(name) = @objects.grep(OpenCL.const_get(name)).sample(random: @random) || throw(:nothing_to_call)

  def pick(name) = maybe(own(name))

  def order = flip ? {} : { queue: pick(:CommandQueue), after: (pick(:Event) if flip) }

  def look = program[maybe(flip ? :look : :scan)].call(pick(:Image), flip ? pick(:Sampler) : maybe(OpenCL::NULL), global: 1)

  def launch(method, **keywords)
    buffers = %i[int float].map { |wanted| maybe(@objects.grep(OpenCL::Buffer).select { |it| it.type == wanted }.sample(random: @random)) }
    program[:touch].public_send(method, *buffers, maybe(OpenCL.local(:int, 4)), number, maybe([1, 2]),
                                global: @random.rand(9).zero? ? -1 : 4, local: maybe(2), **keywords)
  end
end
