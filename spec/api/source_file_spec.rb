# frozen_string_literal: true

RSpec.describe "source files" do
  clean = %(// café\n#include "value.h"\n#define SUM VALUE + \\\n  2\nkernel void answer(global int *out) { out[0] = SUM; } // end\n)
  header = "/* naïve */\n#define VALUE 40\n"

  {
    "no last newline" => :chomp.to_proc, "a byte order mark" => ->(text) { "\uFEFF#{text}" },
    "CRLF" => ->(text) { text.gsub("\n", "\r\n") }, "CR" => ->(text) { text.tr("\n", "\r") },
    "UTF-16" => ->(text) { "\uFEFF#{text}".encode("UTF-16LE") }, "big-endian UTF-16" => ->(text) { "\uFEFF#{text}".encode("UTF-16BE") },
    "UTF-16 without a mark" => ->(text) { text.encode("UTF-16LE") }, "Latin-1" => ->(text) { text.encode("ISO-8859-1") },
    "a closing Ctrl-Z" => ->(text) { "#{text}\x1A" }
  }.each do |form, save|
    it "builds a file and its header with #{form}" do
      folder = folder_of({ "main.cl" => save[clean], "value.h" => save[header] }, "mes données")
      expect(answer_of(OpenCL.build_file("#{folder}/main.cl"))).to eq(42)
    end
  end

  it "builds under LANG=C, from within an accented folder", :subprocess do
    folder = folder_of({ "é.cl" => clean, "value.h" => header, "bad.cl" => "/* é */ oops" }, "mes données")
    result = ruby('p OpenCL.build_file(Dir["*.cl"].max).kernel_names; attempt { OpenCL.build_file("bad.cl") }',
                  env: { "LANG" => "C", "LC_ALL" => "C" }, chdir: folder)
    expect(result.out).to start_with(%(["answer"]\n)).and include("mes données/bad.cl:1:9: error")
  end

  it "refuses what is no source file, by name" do
    folder = folder_of({ "picture.cl" => "\x89PNG\r\n\x1A\n\0\0\0\rIHDR" })
    File.open("#{folder}/huge.cl", "w") { |file| file.truncate((64 << 20) + 1) }
    { "missing.cl" => "(No such file|not found|cannot find)", "." => "is a folder", "picture.cl" => "is a binary file",
      "huge.cl" => "64 MiB at most" }.each do |name, reason|
      expect { OpenCL.build_file("#{folder}/#{name}") }.to raise_error(ArgumentError, /#{Regexp.escape("#{folder}/#{name}")}.*#{reason}/)
    end
  end

  it "includes as a C compiler does" do
    folder = folder_of(
      { "main.cl" => %(#if 0\n#include "absent.h"\n#include "once.h"\n#endif\n/* #include "trap.h" */\n) \
                     "#include <a.h> /* two\nlines */\n#include \"once.h\"\n#include \"lib/../once.h\"\n" \
                     "# include \"again.h\"\n#include \"again.h\"\n#{answering("a() + b() + once() + AGAIN")}",
        "lib/a.h" => %(#ifndef A_H\n#define A_H\n#include "b.h"\nint a(void) { return 1; }\n#endif\n),
        "lib/b.h" => %(#ifndef B_H\n#define B_H\n#include "a.h"\nint b(void) { return 10; }\n#endif\n),
        "once.h" => "#pragma once\nint once(void) { return 100; }", "trap.h" => "#error",
        "again.h" => "#ifndef SEEN\n#define SEEN\n#else\n#define AGAIN 1000\n#endif\n" }
    )
    expect(answer_of(OpenCL.build_file("#{folder}/main.cl", include: "#{folder}/lib"))).to eq(1111)
  end

  it "builds headers that all include each other" do
    headers = (0...40).to_h do |n|
      ["h#{n}.h", "#ifndef H#{n}\n#define H#{n} #{n}\n#{(0...40).map { |m| %(#include "h#{m}.h"\n) }.join}#endif\n"]
    end
    expect(answer_of(OpenCL.build(%(#include "h0.h"\n#{answering("H39")}), headers:))).to eq(39)
  end

  describe "an edit to a header" do
    { "nested" => %(#include "outer.h"\n), "named by a macro" => %(#define NAME "value.h"\n#include NAME\n) }.each do |reach, inclusion|
      it "shows when it is #{reach}" do
        folder = folder_of({ "main.cl" => inclusion + answering("VALUE"), "outer.h" => '#include "value.h"' }, "with space")
        answers = [1, 2].map do |value|
          File.write("#{folder}/value.h", "#define VALUE #{value}\n")
          File.utime(0, 0, "#{folder}/value.h")
          answer_of(OpenCL.build_file("#{folder}/main.cl"))
        end
        expect(answers).to eq([1, 2])
      end
    end

    it "shows when a new one hides the old" do
      folder = folder_of({ "main.cl" => %(#include "value.h"\n#{answering("VALUE")}), "lib/value.h" => "#define VALUE 1" })
      build = -> { answer_of(OpenCL.build_file("#{folder}/main.cl", options: ["-I", "#{folder}/lib"])) }
      expect { File.write("#{folder}/value.h", "#define VALUE 2") }.to change(&build).from(1).to(2)
    end
  end
end
