# frozen_string_literal: true

RSpec.describe "a build on Intel's runtime" do
  # Many loops make each program slow to read in and to take apart, so that the two meet.
  source = <<~CL
    #{Array.new(150) { |n| "int f#{n}(int n) { int t = #{n}; for (int i = 0; i < n; i++) t ^= t * i; return t; }" }.join("\n")}
    kernel void answer(global int *out) { out[0] = f7(0) + f149(0); }
    kernel void busy(volatile global int *state) { for (int i = 0; i < 2000000; i++) state[0] = i; }
  CL

  {
    "by their release" => "program.dup.then { |last| -> { last.release } }",
    "with a launch's event" => "busy.enqueue(state, global: 1).wait.then { |event| -> { event.release } }",
    "with their last launch" => "busy.dup.then { |last| -> { last.call(state, global: 1).then { last.release } } }"
  }.each do |way, ending|
    it "survives other programs that end #{way}", if: intel? do
      expect(ruby(<<~RUBY).lines).to eq(["[156]"])
        source, state, due = #{source.inspect}, OpenCL.buffer(:int, [0]), Queue.new
        Thread.new { loop { due.pop.call.then { sleep 0.002 } } }.abort_on_exception = true
        answers = Array.new(3) do
          endings = Array.new(80) { OpenCL.build(source) { |program| program[:busy].then { |busy| (#{ending}).tap { busy.release } } } }
          GC.start
          endings.each { |ending| due << ending }
          program = OpenCL.build(source, isolate: false, cache: false)
          sleep 0.01 until due.empty?
          OpenCL.buffer(:int, [0]).tap { |out| program[:answer].call(out, global: 1) }[0]
        end
        p answers.uniq
      RUBY
    end
  end
end
