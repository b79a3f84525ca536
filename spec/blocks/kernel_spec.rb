# frozen_string_literal: true

RSpec.describe "a kernel in Ruby" do
  saxpy = OpenCL.kernel do |a, x, y|
    i = global_id
    y[i] += a * x[i] if i < y.size
  end

  it "launches with any of Kernel's keywords" do
    x, y, queue = floats(1, 2, 3, 4), floats(0, 0, 0, 0), OpenCL.command_queue
    saxpy.call(1, x, y, global: 8, local: 2)
    saxpy.call(10, x, y, global: 1, offset: 3, timeout: 60)
    event = saxpy.enqueue(100, x, y, global: 1, queue:)
    saxpy.call(0.5, x, y, global: [2], after: event, checked: true)
    saxpy.call(1, x, y, global: 0)
    expect([y.to_a, saxpy.name, saxpy.inspect]).to match([[101.5, 3, 3, 44], "saxpy", /RubyKernel saxpy\(a, x, y\) at kernel_spec.rb:4>/])
  end

  it "is recorded, tuned and profiled" do
    x, y = floats(*1..64), floats(*[0] * 64)
    recording = OpenCL.record { saxpy.call(2, x, y, global: 64) }
    2.times { recording.call }
    expect([8, 16]).to include(saxpy.tune(1, x, y, global: 64, candidates: [8, 16]))
    expect(OpenCL.profile { saxpy.call(1, x, y, global: 64) }.to_s).to include("saxpy")
    expect(y.to_a).to eq((1..64).map { _1 * 5.0 })
  end

  it "says what is wrong with a launch" do
    x = floats(1)
    expect { saxpy.call(x, global: 1) }.to raise_error(ArgumentError, "saxpy: wrong number of arguments (given 1, expected 3: a, x, y)")
    expect { saxpy.call("2", x, x, global: 1) }.to raise_error(TypeError, /saxpy: argument 1 \(a\) is a String/)
    expect { saxpy.call(2**64, x, x, global: 1) }.to raise_error(TypeError, /more than 64 bits/)
    expect { saxpy.call(1e300, x, x, global: 1) }.to raise_error(RangeError, /too large for float/)
    expect { saxpy.call(2, x, x) }.to raise_error(ArgumentError, /missing keyword: :global/)
    expect { saxpy.call(2, x, x, global: 1, local: 0) }.to raise_error(ArgumentError, /must be positive/)
    expect { saxpy.call(2, x, x, global: -1) }.to raise_error(ArgumentError, /saxpy: global: cannot be negative/)
    expect { saxpy.call(2, x, x, global: 1, lokal: 1) }.to raise_error(ArgumentError, /unknown keyword :lokal/)
    expect { saxpy.call(2, floats(1).tap(&:release), x, global: 1) }.to raise_error(OpenCL::ReleasedError, /argument 2 \(x\)/)
    expect { OpenCL.kernel }.to raise_error(ArgumentError, /a block or a String/)
    expect { OpenCL.kernel(real: :half) { 1 } }.to raise_error(ArgumentError, /real: must be one of/)
  end

  it "is built once for each set of types, whatever the values that it captures" do
    factor, table, out = 1, ints(5, 6), ints(0, 0)
    @term = 0
    scale = OpenCL.kernel { |target| target[global_id] = (table[global_id] * factor) + @term }
    counts = [[1, 0], [-3, 7], [1000, 0]].map do |values|
      factor, @term = values
      table = ints(5, 6, 7)
      builds { scale.call(out, global: 2) }
    end
    expect([counts, out.to_a]).to eq([[1, 0, 0], [5000, 6000]])
    expect(builds { scale.call(floats(0), global: 1) }).to eq(1)
    scale.release
    expect(builds { scale.call(out, global: 2) }).to eq(1)
  end

  it "has its constants compiled in, as they are at the launch" do
    stub_const("Weights", Module.new)
    stub_const("Weights::SIDE", 3)
    stub_const("WEIGHTS", [0.25, 0.5, 0.25].freeze)
    weigh = OpenCL.kernel { |x| x[global_id] = WEIGHTS[global_id] * Array.new(Weights::SIDE, 2).sum }
    x = floats(0, 0, 0)
    weigh.call(x, global: 3)
    expect([x.to_a, weigh.to_source(x)]).to match([[1.5, 3, 1.5], /constant (double|float) WEIGHTS\[3\]/])
    stub_const("Weights::SIDE", 4)
    expect { weigh.call(x, global: 3) }.to change(x, :to_a).to([2, 4, 2])
  end

  it "gives readable C, with the user's names and no needless check" do
    expect(saxpy.to_source(2.0, floats(1), floats(1))).to end_with(<<~C)
      kernel void saxpy(float a, global const float *x, global float *y, int y_size) {
        int i = (int)get_global_id(0);
        if (i < y_size) {
          y[i] += a * x[i];
        }
      }
    C
  end

  it "runs in the context of its memory, and from many threads" do
    OpenCL::Context.open do |other|
      buffers = [other, OpenCL.context].map { |context| Array.new(2) { context.buffer(:float, [1, 1]) } }
      buffers.map { |x, y| Thread.new { 50.times { saxpy.call(1, x, y, global: 2) } } }.each(&:join)
      expect(buffers.map { _1.last.to_a }).to eq([[51, 51]] * 2)
    end
  end

  it "takes every kind of number, and small Arrays of them" do
    take = OpenCL.kernel do |out, flag, big, typed, (first, second), range, z, mode, nothing|
      values = [flag ? 1 : 0, big + 1, typed + 200, first, second.sum, range.sum, z.abs2, mode == :on ? 1 : 0, nothing.nil? ? 1 : 0]
      values.each_with_index { |value, at| out[at] = cast(:long, at == 2 ? cast(:uchar, value) : value) }
    end
    both_ways do |way|
      out = OpenCL.buffer(:long, size: 9)
      take.call(out, true, 2**40, OpenCL.scalar(:uchar, 100), [4, [5, 6]], 1...4, Complex(3, 4), :on, nil, global: 1, **way)
      expect(out.to_a).to eq([1, (2**40) + 1, 44, 4, 11, 6, 25, 1, 1])
    end
  end

  it "sees a complex array's elements as Complex" do
    step = OpenCL.kernel do |z, sizes|
      i = global_id
      z[i] *= z[i]
      z[i] += 1
      sizes[i] = z[i].abs2
    end
    both_ways do |way|
      z, sizes = Array.new(2) { OpenCL.array([1 + 2i, 3i], type: :cfloat) }
      step.call(z, sizes, global: 2, **way)
      expect([z.to_a, sizes.to_a]).to eq([[-2 + 4i, -8], [20, 64]])
      expect(OpenCL::NDArray.build(2) { |i| (z[i] * 1i).imag }.to_a).to eq([-2, -8])
      expect { step.call(z, sizes.real.cast(:half), global: 2, **way) }.to raise_error(/no elements of :half/)
    end
  end

  it "indexes arrays in N dimensions, from either end" do
    flip = OpenCL.kernel do |from, to, mask|
      row, column = global_id(0), global_id(1)
      to[column, row] = from[-1 - row][column] + from[row].sum + (from.shape[1] * 100) + from.size if mask[row]
    end
    both_ways do |way|
      to = OpenCL::NDArray.zeros(3, 2, type: :long)
      flip.call(OpenCL::NDArray.arange(6).reshape(3, 2).transpose, to, OpenCL.array([true, false]), global: [2, 3], **way)
      expect(to.to_a).to eq([[313, 0], [315, 0], [317, 0]])
    end
  end

  it "has vectors" do
    move = OpenCL.kernel do |at, speed, pull, sizes|
      i = global_id
      x, y, = at[i]
      sizes[i] = vector(x, y, 0).cross(vector(0, 0, 2)).norm + speed[i].dot([1, 1, 1])
      at[i] += (speed[i] * 2) - (1 * pull)
      speed[i].x = -speed[i][-1]
      speed[i][1] += 1
    end
    both_ways do |way|
      at, speed, sizes = OpenCL.buffer(:float3, [[3, 4, 5]]), OpenCL.buffer(:float3, [[1, 2, 3]]), floats(0)
      move.call(at, speed, OpenCL.scalar(:float3, [0, 1, 0]), sizes, global: 1, **way)
      expect([at, speed, sizes].map(&:to_a)).to eq([[[5, 7, 11]], [[-3, 3, 3]], [16]])
    end
  end

  it "has structs, by field" do
    inner = OpenCL.struct("RubyTag", id: :short)
    body = OpenCL.struct("RubyBody", mass: :float, at: :float2, trail: [:int, 3], tag: inner)
    weight = OpenCL.function { |one, gravity| one.mass * gravity }
    step = OpenCL.kernel do |bodies, world|
      first = bodies[0]
      first.mass = weight.call(first, world[:mass])
      bodies[1].at += first.at
      bodies[1].trail[first.tag.id] = first.trail.sum
      bodies[1].tag.id += 5
      bodies[0], bodies[1] = bodies[1], bodies[0]
    end
    fields = { mass: 2.0, at: [1.0, 2.0], trail: [1, 2, 3], tag: { id: -1 } }
    both_ways do |way|
      bodies = OpenCL.buffer(body, [fields, fields])
      step.call(bodies, body.new(fields.merge(mass: 10)), global: 1, **way)
      expect(bodies.to_a).to eq([fields.merge(at: [2, 4], trail: [1, 2, 6], tag: { id: 4 }), fields.merge(mass: 20)])
    end
  end

  it "reads, samples and writes images", requires: :images do
    mirror = OpenCL.kernel do |from, to, sampler|
      x, y = global_id(0), global_id(1)
      to[x, y] = from[-1 - x, y] + (from.sample(sampler, from.width + 5, 0.5) * from.height)
    end
    both_ways do |way|
      from = OpenCL.image(:rgba, :float, size: [2, 1]).write([[1, 2, 3, 4], [10, 20, 30, 40]])
      to = OpenCL.image(:rgba, :float, size: [2, 1])
      mirror.call(from, to, OpenCL.sampler, global: [2, 1], **way)
      expect(to.to_a).to eq([[20, 40, 60, 80], [11, 22, 33, 44]])
      expect(failure_of { mirror.call(from, to, OpenCL.sampler, global: [2, 2], **way) }).to have_attributes(argument: "from", index: 1)
    end
  end

  it "has ids, local memory and barriers" do
    halve = OpenCL.function do |part|
      stride = local_size / 2
      while stride > 0
        part[local_id] += part[local_id + stride] if local_id < stride
        barrier
        stride /= 2
      end
    end
    total = OpenCL.kernel do |values, sums, scratch|
      part = local_array(:int, 8)
      scratch[local_id] = values[global_id]
      barrier
      part[local_id] = scratch[-1 - local_id]
      barrier
      halve.call(part)
      sums[group_id] = part[0] + (group_count * 1000) + global_size if local_id == 0
    end
    both_ways do |way|
      sums = ints(0, 0)
      total.call(ints(*1..16), sums, OpenCL.local(:int, 8), global: 16, local: 8, **way)
      expect(sums.to_a).to eq([2052, 2116])
    end
  end

  it "has atomics, on integers and reals" do
    tally = OpenCL.kernel do |whole, reals, tickets|
      i = global_id
      tickets[atomic_add(whole, 0, 1)] = 1
      atomic_sub(whole, 1, i)
      atomic_min(whole, 2, -i)
      atomic_max(whole, 3, i)
      atomic_or(whole, 4, 1 << (i % 8))
      atomic_and(whole, 5, ~1)
      atomic_xor(whole, 6, i)
      atomic_exchange(whole, 7, 5)
      atomic_compare_exchange(whole, 8, 3, 4)
      atomic_add(reals, 0, 0.5)
      atomic_max(reals, -1, i)
    end
    both_ways do |way|
      whole, reals, tickets = ints(0, 0, 0, 0, 0, 7, 0, 0, 3), floats(0, 0), ints(*[0] * 100)
      tally.call(whole, reals, tickets, global: 100, **way)
      expect([whole.to_a, reals.to_a, tickets.to_a.uniq]).to eq([[100, -4950, -99, 99, 255, 6, 0, 5, 4], [50, 99], [1]])
    end
  end

  it "prints as Ruby does, each work-item's lines together" do
    show = OpenCL.kernel do |x|
      puts "item #{global_id}: #{x[global_id]}, 100%"
      p [x[0] > 1, global_id, 1e20], :done if global_id == 1
      printf("%5.1f|%03d\n", x[global_id], -global_id)
    end
    text = "item 0: 1.0, 100%\n  1.0|000\nitem 1: 2.5, 100%\n[false, 1, 1.0e+20]\n:done\n  2.5|-01\n"
    text = text.sub("1.0e+20", "1.0000000200408773e+20") unless doubles?
    expect { show.call(floats(1, 2.5), global: 2) || OpenCL.array([1]).sum }.to output(text).to_stdout
  end

  it "says so when it prints too much" do
    chatter = OpenCL.kernel { 100.times { puts } }
    expect { chatter.enqueue(global: 1400).wait }
      .to output(/\A\n+\(chatter printed 8929 more times than one launch can keep\)\n\z/).to_stdout
  end

  describe "with functions" do
    it "calls those that call others, that give several values, and that change what they are given" do
      offset = 100
      square = ->(value) { value * value }
      order = OpenCL.function do |a, b = 3|
        return a, b if a < b

        [b, square.call(a) + offset]
      end
      bump = OpenCL.function { |counts, at| counts[at] += 1 }
      use = OpenCL.kernel do |out|
        counts = [0, 0]
        3.times { |k| bump.call(counts, k % 2) }
        [*order.call(1, 2), *order[5], *counts, *[2].map(&square)].each_with_index { |value, at| out[at] = value }
        bump.call(out, -1)
      end
      both_ways do |way|
        out = ints(*[0] * 7)
        use.call(out, global: 1, **way)
        expect(out.to_a).to eq([1, 2, 3, 125, 2, 1, 5])
      end
      expect(order.call(4, 2)).to eq([2, 116])
    end
  end
end
