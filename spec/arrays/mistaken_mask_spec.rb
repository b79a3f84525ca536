# frozen_string_literal: true

# In processes of their own, since the type checks put a frame between a call and its method.
RSpec.describe "a boolean from == or ! in a mask's place", :subprocess do
  def outcomes(*lines)
    attempts = lines.map { |line| <<~RUBY }
      begin
        x = OpenCL.array([1, 2, 3], type: :float)
        y = x + [0, 1, 0]
        #{line}
        p x.sum
      rescue ArgumentError => e
        p [x.sum, e.message[/x.eq.*~mask/]]
      end
    RUBY
    ruby(attempts.join("\n")).lines
  end

  it "raises, and changes nothing" do
    lines = ["x[x == 2] = 0", "x[x != 2] = 0", "x[!(x > 1)] = 0", "x[x == y] = Float::NAN", "x[x == 2] += 1", "x[x == 2]",
             "x.reshape(3, 1)[true, x == 2] = 0", "mask = x == 2\nx[mask] = 0", "x[x == 2] = x.size > 1 ? 0 : 1", "x[2 == x] = 0",
             "(x > 1)[x == 2] = false", "x[x == [1, 2, 4]] = 0", "eval('x[x == 2] = 0')", "x[x != 2] = y[true]"]
    expect(lines.zip(outcomes(*lines))).to eq(lines.product(['[6.0, "x.eq(2), x.ne(2) or ~mask"]']))
  end

  it "leaves a boolean that is written out, or spread, as it was" do
    lines = ["x == 2; x[false] = 0", "x[true] = 0 if x != y", "[x == 2, !x, x[false] = 0]", "x == y\nx[\n  false\n] = 0",
             "all = [false]; x == 2; x[*all] = 0", "[true, 0..].each { |index| x[index] = 0 if x == x.dup }", "x[x == x.dup] = 0",
             "3.times { x[false] = 0 unless x == 2 }", "x == 2; x.fill(0)"]
    expect(lines.zip(outcomes(*lines))).to eq(lines.product(["0.0"]))
  end
end
