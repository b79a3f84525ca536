# frozen_string_literal: true

RSpec.describe "what a kernel in Ruby raises" do
  it "is a BoundsError for a bad index, on every launch, with the Ruby file and line" do
    gather = OpenCL.kernel { |out, from, at| out[global_id] = from[at[global_id]] }
    line = __LINE__ - 1
    both_ways do |way|
      out, at = ints(0, 0, 0), ints(0, -2, 1)
      3.times { gather.call(out, ints(5, 6), at, global: 3, **way) }
      expect(out.to_a).to eq([5, 5, 6])
      [2, -3].each do |index|
        at[1] = index
        expect(failure_of { gather.call(out, ints(7, 8), at, global: 3, **way) }).to be_a(OpenCL::BoundsError).and have_attributes(
          kernel: "gather", argument: "from", index:, size: 2, work_item: 1, file: __FILE__, line:,
          message: start_with("gather read from[#{index}], and from has 2 elements (faults_spec.rb:#{line}, work-item 1).")
        )
      end
      expect(out[1]).to eq(5)
    end
  end

  it "checks each axis, local memory, a work-item's own Arrays and a value that is not used" do
    grid = OpenCL::NDArray.zeros(2, 3, type: :int)
    stray = OpenCL.kernel(<<~RUBY, name: "stray")
      |grid, which, at|
      own = [0, 0]
      case which
      when 0 then grid[0, at] = 1
      when 1 then grid[at][0] += 1
      when 2 then local_array(:int, 2)[at] = 1
      when 3 then own[at] = 1
      when 4 then grid[0, 0] = [which, at][at]
      else grid[1, at]
      end
    RUBY
    messages = (0..5).map { |which| failure_of { stray.call(grid, which, 3, global: 1) }.message[/ (.*) \(/, 1] }
    expect(messages).to eq(["wrote grid[_, 3], and grid has 3 along that axis", "read grid[3, _], and grid has 2 along that axis",
                            "wrote shared[3], and shared has 2 elements", "wrote own[3], and own has 2 elements",
                            "read items[3], and items has 2 elements", "read grid[_, 3], and grid has 3 along that axis"])
    expect(grid.sum).to eq(0)
  end

  it "does each pass of a loop once, wherever among them an index turns negative or bad" do
    walk = OpenCL.kernel do |out, from, at, ends|
      count = 0
      moving = ends[0]
      out[0] = moving.upto(ends[1] - 1).sum { |k| moving = from[at[k]] }
      (ends[0]...ends[1]).each { |k| out[1] = (count += 1) + from[at[k]] }
      ends[0].upto(ends[1] - 1) { |k| out[3] = (out[2] += 1) + from[at[k]] }
    end
    results = [[0, 3], [-2, 1], [1, 1]].map do |ends|
      ints(0, 0, 0, 0).tap { walk.call(_1, ints(10, 20), ints(0, -1, 1), ints(*ends), global: 1) }
    end
    expect(results.map(&:to_a)).to eq([[50, 23, 3, 23], [50, 13, 3, 13], [0, 0, 0, 0]])
    errors = [[0, 2], [0, 0]].map { |at| failure_of { walk.call(ints(0, 0, 0, 0), ints(10, 20), ints(*at), ints(0, 3), global: 1) } }
    expect(errors.map { [_1.argument, _1.index] }).to eq([["from", 2], ["at", 2]])
  end

  it "is what `raise` says, and the work-item stops there" do
    check = OpenCL.function { |value| value < 0 ? raise(ArgumentError, "#{value} is below #{0.5}") : value }
    line = __LINE__ - 1
    copy = OpenCL.kernel do |from, to|
      raise "100% too many" if global_id > 2

      to[global_id] = check.call(from[global_id])
    end
    to = ints(0, 0, 0)
    error = failure_of { copy.call(ints(1, -2, 3), to, global: 3) }
    expect([error.class, error.message, to.to_a]).to eq([ArgumentError, "-2 is below 0.5 (faults_spec.rb:#{line}, work-item 1)", [1, 0, 3]])
    expect(error.backtrace.first).to start_with("#{__FILE__}:#{line}:")
    expect { copy.enqueue(to, to, global: 9).wait }.to raise_error(RuntimeError, /\A100% too many .*work-item 3\)/)
    expect(to.to_a).to eq([1, 0, 3])
  end

  it "is what Ruby's own methods would raise" do
    cases = {
      "1 / n" => ZeroDivisionError, "1 % n" => ZeroDivisionError, "x.divmod(n)[0]" => ZeroDivisionError, "2.pow(2, n)" => ZeroDivisionError,
      "Math.sqrt(x)" => Math::DomainError, "Math.log(x)" => Math::DomainError, "Math.acos(x)" => Math::DomainError,
      "x**0.5" => Math::DomainError, "Integer.sqrt(n - 1)" => Math::DomainError, "(x / n).floor" => FloatDomainError,
      "2**(n - 1)" => RangeError, "1.step(5, n).sum" => ArgumentError, "x.clamp(1, n)" => ArgumentError,
      "(1..n).map { _1 * 2 }.max" => ArgumentError, "bytes[0] + large" => RangeError
    }
    arms = cases.keys.each_with_index.map { |text, at| "when #{at} then out[0] = #{text}" }
    try = OpenCL.kernel("|out, which, ns, xs, bytes, large| n, x = ns[0], xs[0]\ncase which[0]\n#{arms.join("\n")}\nend")
    others = [ints(0), floats(-2), OpenCL.buffer(:uchar, [1]), 256]
    errors = Array.new(cases.size) { |at| failure_of { try.call(floats(0), ints(at), *others, global: 1) } }
    expect(errors.map(&:class)).to eq(cases.values)
    expect(errors.first.message).to eq("divided by 0 (<string>:3, work-item 0)")
  end

  it "leaves no work-item waiting at a barrier, or looping for ever" do
    collatz = OpenCL.kernel do |starts, at, out|
      part = local_array(:int, 4)
      value = starts[at[global_id]]
      value = value.even? ? value / 2 : (3 * value) + 1 until value == 1
      part[local_id] = 8 / at[global_id]
      barrier
      out[global_id] = part[0]
    end
    out = ints(0, 0, 0, 0)
    expect(failure_of { collatz.call(ints(6, 7), ints(1, 1, 9, 1), out, global: 4, local: 4) }).to have_attributes(work_item: 2, index: 9)
    expect(out.to_a).to eq([8, 8, 0, 8])
  end

  it "comes from recordings and isolated launches too" do
    divide = OpenCL.kernel { |x, by| x[0] /= by[0] }
    x, by = ints(100), ints(2)
    recording = OpenCL.record { divide.call(x, by, global: 1) }
    [-> { recording.call }, -> { divide.call(x, by, global: 1, isolate: true) }].each do |launch|
      expect([2, 0].map { |divisor| failure_of { by.fill(divisor) && launch.call } }).to match([nil, be_a(ZeroDivisionError)])
    end
    expect(x[0]).to eq(25)
  end

  it "costs nothing where a launch's own numbers rule it out" do
    blur = OpenCL.kernel do |from, to, width, soft|
      i = global_id
      raise "no width" if width < 1

      to[i] = (from[(i - 1) % from.size] + from[i / width * width]) / Math.sqrt((from[i]**2) + soft)
    end
    x = floats(*1..8)
    sources = [[4, 0.5, 8], [0, 0.5, 8], [4, -0.5, 8], [4, 0.5, 9]].map { |width, soft, global| blur.to_source(x, x, width, soft, global:) }
    expect(sources.map { _1.include?("orb_fault") }).to eq([false, true, true, true])
  end

  it "is no BoundsError with checked: false, though an index still counts from the end" do
    gather = OpenCL.kernel { |out, at| out[0] = out[at[0]] }
    out = ints(1, 2, 3)
    gather.call(out, ints(-1), global: 1, checked: false)
    expect([out[0], gather.to_source(out, out, checked: false).include?("orb_fault")]).to eq([3, false])
  end
end
