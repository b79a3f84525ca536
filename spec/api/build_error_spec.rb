# frozen_string_literal: true

RSpec.describe OpenCL::BuildError do
  def failure
    yield
    raise "the build succeeded"
  rescue OpenCL::BuildError => e
    e
  end

  it "points into a heredoc, by the Ruby file's line and column" do
    line = __LINE__ + 3
    error = failure { OpenCL.build(<<~CL, define: { UNUSED: 1 }) }
      kernel void broken(global int *out) {
        /* é */ out[0] = missing;
      }
    CL
    expect(error.diagnostics.first).to have_attributes(file: __FILE__, line:, column: 26, severity: :error, message: /missing/)
    expect(error.message).to include("#{__FILE__}:#{line}:26: error:", "          /* é */ out[0] = missing;\n#{" " * 27}^")
  end

  it "points into the heredoc that was passed, and not into one like it" do
    name = "missing"
    line = __LINE__ + 8
    _unused = <<~CL
      kernel void alike(global int *out) {
        out[0] = missing;
      }
    CL
    passed = <<~CL
      kernel void alike(global int *out) {
        out[0] = #{name};
      }
    CL
    inline = failure { OpenCL.build(<<~CL) }
      kernel void alike(global int *out) {
        out[0] = missing;
      }
    CL
    expect(failure { OpenCL.build(passed) }.diagnostics.first.line).to eq(line)
    expect(inline.diagnostics.first.line).to eq(line + 5)
  end

  it "points into the header or the file, past skipped includes" do
    folder = folder_of({ "main.cl" => %(#include "bad.h"\n#if 0\n#include "long.h"\n#endif\n\tint f(void) { return second; }\n),
                         "bad.h" => "\nint g(void) { return first; }", "long.h" => "\n" * 50 }, "a b")
    error = failure { OpenCL.build_file("#{folder}/main.cl") }
    expect(error.diagnostics.map { |it| [it.file, it.line, it.column] }).to eq([["#{folder}/bad.h", 2, 22], ["#{folder}/main.cl", 5, 23]])
    expect(error.message).to include("  \tint f(void) { return second; }\n  \t#{" " * 21}^")
  end

  it "keeps a large log whole, in valid UTF-8" do
    source = "#{Array.new(600) { |number| "#warning n#{number}_#{"x" * 200}\n" }.join}#error caf\xE9 last\n".b
    error = failure { OpenCL.build(source) }
    expect(error.log).to be_valid_encoding.and have_attributes(encoding: Encoding::UTF_8).and include("n0_", "n599_", "last")
    expect(error.message.size).to be < 2000
  end

  it "keeps a successful build's warnings" do
    skip "Rusticl keeps no log of a build that succeeds" if rusticl?
    # PoCL's cache gives all sources that preprocess alike one log, so this one is like no other.
    program = OpenCL.build("\n#warning take care\nint warned_of(void) { return 1; }\n")
    expect(program.diagnostics).to include(have_attributes(severity: :warning, message: /take care/))
  end

  it "names an option that the driver refuses" do
    expect { OpenCL.build(answering(1), options: "-cl-no-such-thing") }.to raise_error(described_class, /-cl-no-such-thing/)
  end

  it "says when the log is empty, with the status, device and options", :subprocess, :own_driver do
    result = ruby('attempt { OpenCL.build("oops", options: "-w") }', env: layer(:empty_log))
    expect(result.out)
      .to match(/BuildError: the source failed to build on \w+.*CL_BUILD_PROGRAM_FAILURE \(-11\) and an empty log, with options "-w"/)
  end
end
