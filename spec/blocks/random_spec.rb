# frozen_string_literal: true

require_relative "../support/random_blocks"

RSpec.describe "random blocks" do
  def in_ruby(text, *arguments)
    table = arguments.pop
    strict = Object.new.tap { |it| it.define_singleton_method(:[]) { |at| table.fetch(at) } }
    body = text.gsub(/own = (.*)/) { "own = Strict[*#{Regexp.last_match(1)}]" }
    binding.eval("lambda do #{body}\nend").call(*arguments, strict)
  rescue IndexError
    OpenCL::BoundsError
  rescue ZeroDivisionError, Math::DomainError => e
    e.class
  end

  before do
    stub_const("Strict", Class.new(Array) do
      def [](at) = fetch(at)

      def []=(at, value)
        super(at, fetch(at) && value)
      end
    end)
  end

  def blocks(random, count, **options) = Array.new(count) { RandomBlock.new(random, has_reals: doubles?, **options).to_s }

  # From data, nothing is known of `a` and `b`. From the launch's own numbers, the proof has work to do.
  { "data" => "given[i], given[i + 1]", "ids and arguments" => "i - first, last",
    "arguments, between barriers" => "first - 2, last" }.each do |origin, operands|
    wait = "barrier" if origin.include?("barriers")
    it "give Ruby's results in a kernel, with integers from #{origin}" do
      skip "Rusticl keeps no Arrays of a work-item's own past a barrier" if wait && OpenCL.device.platform.name == "rusticl"
      for_all(2) do |random|
        srand(rand(2**32) + origin.size)
        texts, table = blocks(random, 3), [4, -7, 20]
        functions = texts.map { OpenCL.function(_1) }
        arms = texts.each_index.map { "when #{_1} then functions[#{_1}].call(#{operands}, i * 0.5 - 1, table)" }
        body = "i = global_id; #{wait}; out[i] = case which #{arms.join(" ")} else 0 end; #{wait}"
        kernel = OpenCL.kernel("|out, which, given, first, last, table| #{body}", binding:)
        given = Array.new(9) { random.range(-12, 12) }
        texts.each_with_index.to_a.product([[0, 3], [4, -2]]) do |(text, which), (first, last)|
          expected = Array.new(8) { |i| in_ruby(text, *binding.eval("[#{operands}]"), (i * 0.5) - 1, table) }
          out = OpenCL.buffer(doubles? ? :double : :long, [-1] * 8)
          error = failure_of { kernel.call(out, which, *[given, table].map { OpenCL.buffer(:long, _1) }.insert(1, first, last), global: 8) }
          expect([error&.class, *out.to_a])
            .to eq([expected.grep(Class).first, *expected.map { _1.is_a?(Class) ? -1 : _1 }]), "#{text}\n#{error&.message}"
        end
        functions.clear
      end
    end
  end

  it "give Ruby's results on arrays" do
    for_all(4) do |random|
      text, = blocks(random, 1, is_straight: random.range(0, 3).positive?)
      function, table = OpenCL.function(text), OpenCL.buffer(:long, [4, -7, 20])
      rows = Array.new(19) { [random.range(-12, 12), random.range(-12, 12)] }
      expected = rows.map { |a, b| in_ruby(text, a, b, a * 0.5, table.to_a) }
      mapped = OpenCL.array(rows.map(&:first), type: :long)
                     .map(OpenCL.array(rows.map(&:last), type: :long)) { |a, b| function.call(a, b, a * 0.5, table) }
      error = failure_of { mapped.eval }
      error ? expect(expected).to(include(error.class), text) : expect(mapped.to_a).to(eq(expected), text)
    end
  end
end
