# frozen_string_literal: true

RSpec.describe OpenCL::CompileError do
  it "is a BuildError with the file, the line, carets and advice" do
    wrong = OpenCL.kernel do |x|
      x[global_id] = x[0].flor + 1
    end
    expect { wrong.call(floats(1), global: 1) }
      .to raise_error(be_a(OpenCL::BuildError).and(have_attributes(file: __FILE__, line: 6, message: <<~TEXT.chomp)))
        #{__FILE__}:6:22: error: a float has no method flor in a kernel. docs/ruby-kernels.md lists what it has.
                x[global_id] = x[0].flor + 1
                               ^^^^^^^^^
        Did you mean?  "floor"
      TEXT
  end

  it "names the calls that led to a function, and refuses recursion" do
    odd = nil
    even = OpenCL.function { |n| n == 0 || odd.call(n - 1) }
    odd = ->(n) { n != 0 && even.call(n - 1) }
    expect { OpenCL.array([4]).map { even.call(_1) } }
      .to raise_error(described_class, /:20:29: error: even would call itself.*Use a loop.*called from .*:19\ncalled from .*:21\z/m)
  end

  it "is not raised for code that is never reached" do
    stub_const("DEBUG", false)
    expect(OpenCL.array([1]).map { |v| DEBUG ? v.to_s : v + 1 }.to_a).to eq([2])
  end

  def refusal_of(text, maker = :kernel)
    name, options, long, small, function = "text", { a: 1 }, [0] * 300, [1, 2], OpenCL.function { |v| local_array(:int, 2)[v] }
    counter = 0
    body = OpenCL.struct("RefusedBody", mass: :float, path: [:int, 300])
    arguments = [ints(1), floats(1), OpenCL.buffer(:ulong, [1]), OpenCL::NDArray.zeros(2, 2), 1, OpenCL.buffer(body, size: 1),
                 OpenCL.buffer(:half, size: 1)]
    x = arguments.first
    _ = [name, options, long, small, function, counter, x]
    return OpenCL.array([1]).map("|v| #{text}", binding:) if maker == :map

    OpenCL.kernel("|x, f, u, grid, n, bodies, halves| #{text}", binding:).to_source(*arguments)
    nil
  rescue described_class => e
    e.message
  end

  {
    's = "text"' => "has no Strings, but for those that it prints or raises. Use a number",
    "h = { a: 1 }" => "has no Hashes. Use a small Array",
    "x[0] = 1r" => "no Rationals. Write a Float", "/a/" => "has no text", "x[0] = 1.5.round(half: :even)" => "take no keywords",
    "g = -> { 1 }" => "cannot define a function. Make one outside", "begin; 1; rescue; 2; end" => "cannot rescue or ensure",
    "n in Integer" => "cannot match patterns", "x[0] = $n" => "cannot look this up", "@a = 1" => "cannot assign to this",
    "loop { redo }" => "Use a while loop", "defined?(n)" => "Compute the value outside the block", "x[0" => "is not valid Ruby",
    "x[0] = #{2**100}" => "more than 64 bits", "x[0] = n + 2**70" => "more than 64 bits",
    "x[0] = #{"-(" * 300}1#{")" * 300}" => "nested more than 400 deep",
    "case n #{(1..500).map { "when #{_1} then 1 " }.join}end" => "at most 400 values",
    "1.times { |k: 1| k }" => "takes positional parameters",
    "counter += 1" => "counter belongs to the code around the block", "x[0] = name.size" => "name is a String, which a kernel cannot use",
    "x[0] = options[:a]" => "options is a Hash, which a kernel cannot use. Put its values",
    "x[0] = long[n]" => "long has more than 256 items",
    "x[0] = MISSING" => "MISSING is not defined", "x[0] = missing(1)" => "no method or variable missing. Put its value in a local",
    "x[globl_id] = 1" => 'Did you mean?  "global_id"', "x[0] = rand(5)" => "from NDArray.random", "[1] << 2" => "keeps its size",
    "n.to_s" => "Interpolate the number", "binding.irb" => "interpret: true", "Math.sqrt(1, 2)" => "cannot take these arguments",
    "n.gcd" => "gcd: wrong number of arguments (given 0, expected 1)", "function.call" => "function: wrong number of arguments",
    "v = 1 if n > 0; x[0] = v" => "v may still be nil here. Give it a value", "x[0] = (1 if n > 0)" => "may be an Integer or nil",
    "v = nil; n.times { v = 1 }; x[0] = v" => "v may be nil or an Integer", "v = n > 0 ? [1] : 2" => "may be an Array of 1 or an Integer",
    "v = n > 0 ? x : f" => "Choose between their elements", "v = n > 0 ? u[0] : x[0]" => "Cast one",
    "x[0] = nil + 1" => "nil has no method +",
    "x[0] = 1 + nil" => "this is nil, where a number is needed", "x[0] = n > 0" => "true or false is no number",
    "x[0] = [1]" => "a number is needed here",
    "u[0] + x[0]" => "no integer holds both a ulong and an int", "f[0] = (n > 0 ? 1 : f[0]) / 2" => "/ would round only the Integer",
    "f[0] & 1" => "& is for integers", "n**-1" => "is a Rational. Make the base a Float", "Complex(n, 1) / 2" => "divide into Rationals",
    "x[0] = f[0]" => "a float does not fit an int. Use to_i", "x[0] = 2**40" => "out of range for int. To wrap it",
    "x[f[0]]" => "an index is an Integer, and this is a float. Use to_i", "x[0..1]" => "Loop over the range",
    "x[0, 1]" => "x takes 1 index, not 2",
    "grid[0] = 1" => "a row of grid. Assign to its elements", "halves[0] = 1.0" => "no elements of :half", "n.nonzero?" => "Write `!= 0`",
    "x.find { _1 > 0 }" => "gives nil if nothing is found", "n.clamp(0...5)" => "includes its end", "[1, 2][2]" => "is outside items",
    "[1, 2][n..]" => "a slice needs ends that are known", "Array.new(n, 0)" => "a size that is known before the launch",
    "v = (0...n).map { _1 }" => "Go straight on to sum", "Array.new(2)" => "its items would be nil",
    "Array.new(2, [0])" => "rows would all be one Array",
    "v = [0, 0]; w = v; v[n] = 1" => "w would be a second name for an Array that is changed",
    "small[0] = 1" => "not the kernel's own to change",
    "v = [0, [1]]; v[n] = 1" => "must hold numbers alone", "v = [0, 0]; v[n] = 1; v = [1]" => "v keeps its size",
    "[1] * 0.5" => "* repeats it",
    "v = [0]; v[0] = 1; v = 2" => "holds an Array that is changed",
    "v = Array.new(20) { Array.new(256, 0) }; v[n][n] = 1" => "at most 4096 numbers",
    "[2, 1].sort { _2 <=> _1 }" => "sort takes no block", "e = n.times" => "cannot keep an Enumerator",
    "(0.5..2).each {}" => "For Floats, use step",
    "(0..f[0]).each {}" => "ends at a Float", "x..1" => "a Range in a kernel is of numbers", "break" => "no loop here to break out of",
    "(0...n).map { x[_1] }.each { x[0] = _1 }" => "these blocks run in one loop", "n.times(&n)" => "& takes a Symbol or a function",
    "v = vector(1, 2); v.x = 1" => "a vector does not change", "vector(1, 2) + vector(1, 2, 3)" => "a vector of 2 goes with another",
    "vector(1, 2).length" => "Use size for the count of lanes, or norm", "bodies[0].mas" => 'Did you mean?  "mass"',
    "bodies[0] = 1" => "takes a RefusedBody",
    "b = bodies[0].dup; b.mass = 1" => "this struct is a copy", "v = bodies[0].path" => "too long to be read whole",
    "global_id(3)" => "the axis is 0, 1 or 2",
    "barrier if global_id < n" => "may get to this barrier while others do not", "return if local_id > n; barrier" => "while others do not",
    "local_id.times { barrier }" => "while others do not", "k = 0; (k += 1; barrier) while x[global_id] > k" => "while others do not",
    "barrier(1)" => "takes no arguments", "local_array(:int, n)" => "or pass OpenCL.local",
    "local_array(:int, 2**30)" => "bytes of local memory",
    "local_array(64)" => "takes a type and its sides", "function.call(0)" => "only the kernel itself makes local memory",
    "cast(:integer, n)" => ":integer is no type here",
    "cast(n)" => "cast takes a type and a number", "cast(:int, x)" => "cannot be cast to :int",
    "atomic_add(x[0], 1)" => "takes memory, an index for each axis",
    "atomic_or(f, 0, 1)" => "cannot work on these elements", "v = [0]; v[0] = 1; atomic_add(v, 0, 1)" => "needs no atomic",
    "raise \"\#{n} \#{n} \#{n}\"" => "at most two numbers", "raise small" => "raise takes a class of exceptions",
    "printf(name)" => "a format is a plain String",
    "p Complex(1, n)" => "Show its parts", "v = Array.new(200) { Array.new(200) { Array.new(200) { n } } }" => "too much code"
  }.each do |text, advice|
    it("refuses #{text[0, 60]}") { expect(refusal_of(text)).to include(advice).and match(/^ +\^+$/) }
  end

  { "global_id" => "cannot ask for a work-item's ids", "x[0] = v" => "cannot write to memory", "p v" => "cannot print",
    "barrier" => "cannot wait at a barrier",
    "[v, v]" => "this block gives an Array of 2", "raise" => "always raises" }.each do |text, advice|
    it("refuses #{text} in an array's block") { expect(refusal_of(text, :map)).to include(advice) }
  end

  it "refuses a reduction that may raise" do
    expect { OpenCL::NDArray.reduction(identity: 1) { |a, b| a / b }.call(OpenCL.array([1])) }
      .to raise_error(described_class, /joins its values in no set order/)
  end

  it "refuses to both read and write an image, and a sampler that may stray", requires: :images do
    image = OpenCL.image(:rgba, :float, size: [1, 1])
    expect { OpenCL.kernel { |it| it[0, 0] += 1 }.to_source(image) }.to raise_error(described_class, /both read and write the image it/)
    expect { OpenCL.kernel { |it| it[0] }.to_source(image) }.to raise_error(described_class, /takes 2 coordinates/)
    expect { OpenCL.kernel { |it| it }.to_source(OpenCL.sampler(addressing: :none)) }
      .to raise_error(TypeError, /can read outside its image/)
  end
end
