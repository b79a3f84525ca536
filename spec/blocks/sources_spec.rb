# frozen_string_literal: true

RSpec.describe "a block's source" do
  def result_of(kernel, **keywords) = ints(0).tap { |out| kernel.call(out, global: 1, **keywords) }[0]

  def c_of(kernel) = kernel.to_source(ints(0))[/\] = (.*);/, 1]

  it "is found for two blocks on a line, for lambdas, and after wide characters" do
    kernels = [OpenCL.kernel { |x| x[0] = 1 }, "größe" && OpenCL.kernel { _1[0] = 2 }, OpenCL.kernel(&->(x) { x[0] = 3 }),
               OpenCL.kernel(&proc do |x| x[0] = 4 end)]
    expect(kernels.map { c_of(_1) }).to eq(%w[1 2 3 4])
  end

  it "is found in an eval, from whatever line that starts" do
    text = "[OpenCL.kernel { |x| x[0] = 5 },\n OpenCL.kernel { |x| x[0] = 6 }]"
    expect([1, 2, 40].map { |line| binding.eval(text, "typed", line).map { c_of(_1) } }).to eq([%w[5 6]] * 3)
  end

  it "is told apart from variables that are assigned after it" do
    early = OpenCL.kernel { |x| x[0] = (late = local_size) + late }
    late = local_size = "no number"
    expect([result_of(early), late]).to eq([2, local_size])
  end

  it "may be a String, in any of a block's forms" do
    seven = 7
    forms = ["|x| x[0] = seven", "{ |x| x[0] = seven }", "do |x|\n x[0] = seven # comment\nend", "->(x) { x[0] = seven }",
             "proc { _1[0] = seven }"]
    expect(forms.map { c_of(OpenCL.kernel(_1, binding:)) }).to eq(["seven"] * 5)
    both_ways { |way| expect(result_of(OpenCL.kernel(forms.first, binding:), **way)).to eq(seven) }
    expect { c_of(OpenCL.kernel("proc { 1 }; 2")) }.to raise_error(OpenCL::CompileError, /not one block/)
    expect { OpenCL.kernel(&method(:puts)) }.to raise_error(OpenCL::CompileError, /no block of its own/)
  end

  describe "in a process of its own", :subprocess do
    let(:library) { <<~RUBY }
      # frozen_string_literal: true
      def filling(value)
        OpenCL.kernel do |x|
          raise "never" unless x.size > 0
          2.times { |k| x[0] = value + k if k > 0 && value != 0 }
        end
      end
    RUBY
    let(:launch) { "attempt { x = OpenCL.buffer(:int, [0]); filling(4).call(x, global: 1); p x[0] }" }

    def with_bytecode(edit)
      path = "#{folder_of({ "library.rb" => library })}/library.rb"
      succeeding(run(RbConfig.ruby, "-e", "File.binwrite(ARGV[0] + 'c', RubyVM::InstructionSequence.compile_file(ARGV[0]).to_binary)",
                     path))
      edit.call(path)
      ruby("RubyVM::InstructionSequence.load_from_binary(File.binread(#{path.inspect} + 'c')).eval\n#{launch}").out
    end

    it "is read from its file for cached bytecode, unless that has changed or gone" do
      edits = [->(_) {}, ->(path) { File.write(path, library.sub("+ k", "- k")) }, ->(path) { File.write(path, "\n#{library}") },
               File.method(:delete)]
      expect(edits.map { with_bytecode(_1) }).to match(
        ["5\n", *[/CompileError: .*library.rb:3: error: the file has changed since/] * 2,
         /cannot be found. Put it in a file, or pass it as a String/]
      )
    end

    it "is found in a file that was loaded before the gem, under coverage too" do
      path = "#{folder_of({ "library.rb" => library })}/library.rb"
      script = "require 'coverage'; Coverage.start(lines: true, branches: true); load #{path.inspect}\n#{Processes::PRELUDE}#{launch}"
      expect(succeeding(run(*Processes::RUBY, "-e", script)).out).to eq("5\n")
    end

    it "is defined before a fork, and prints at the exit", :posix do
      expect(ruby(<<~RUBY).out).to eq("from 7\n")
        GREET = OpenCL.kernel { |n| puts "from \#{n}" }
        Process.wait(fork { GREET.call(7, global: 1) })
      RUBY
    end

    it "is found in irb" do
      input = "require 'opencl_rb'\nn = 2\nk = OpenCL.kernel do |x|\n x[0] *= n\nend\n" \
              "x = OpenCL.buffer(:int, [21]); k.call(x, global: 1)\nputs \"is \#{x[0]}\"\n"
      out, = Open3.capture2e(*Processes::RUBY, "-rirb", "-e", "IRB.start", "--", "-f", "--noecho", stdin_data: input)
      expect(out).to include("is 42")
    end
  end
end
