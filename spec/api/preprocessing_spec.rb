# frozen_string_literal: true

require "fiddle"

RSpec.describe "preprocessing" do
  def self.kernel(body) = "kernel void answer(global int *x) {\n#{body}\n}\n"

  # What the driver makes of the files when it reads them itself.
  def drivers_own(folder)
    library = Fiddle::Handle.new(ENV.fetch("OPENCL_RB_LIBRARY", Processes::LOADER), Fiddle::RTLD_LAZY)
    call = ->(name, *all) { Fiddle::Function.new(library[name], [Fiddle::TYPE_VOIDP] * all.size, Fiddle::TYPE_UINTPTR_T).call(*all) }
    source = "#{File.binread("#{folder}/k.cl")}\0"
    handle = call.call("clCreateProgramWithSource", OpenCL.context.raw_handle, 1, [source].pack("p"), nil, nil)
    call.call("clBuildProgram", handle, 0, nil, "-I#{folder}\0", nil, nil)
    ints(0, 0).tap { |x| OpenCL::Program.from_raw_handle(handle)[:answer].call(x, global: 1) }[0]
  end

  once = "#pragma once\nx[0]++;\n"
  {
    "#pragma once for another compiler" =>
      { "a.h" => "#ifdef _MSC_VER\n#pragma once\n#endif\nx[0]++;\n", "k.cl" => kernel(%(#include "a.h"\n#include "a.h")) },
    "_Pragma(\"once\")" => { "a.h" => %(_Pragma("once")\nx[0]++;\n), "k.cl" => kernel(%(#include "a.h"\n#include "./a.h")) },
    "a comment that ends in a backslash and a space" => { "k.cl" => kernel("x[0] = 1; // C:\\dir\\ \nx[0] = 2;") },
    "a header seen once, and then named by a macro" => { "a.h" => once, "k.cl" => kernel(%(#include "a.h"\n#define H "a.h"\n#include H)) },
    "a header's name made by a macro" => { "sub/a.h" => "#define S(n) #n\n#include S(../b.h)\n", "b.h" => "x[0] = 6;",
                                           "k.cl" => kernel("#include <sub/a.h>") },
    "prose in a skipped branch" => { "k.cl" => "#if 0\nit's old; see src/*.c\n#endif\n#{kernel("x[0] = 1; /* one */")}" },
    "the user's own #line" => { "a.h" => "\n", "k.cl" => %(#line 500\n#include "a.h"\n#{kernel("x[0] = __LINE__;")}) },
    "a guard that is undefined again" =>
      { "a.h" => "#ifndef A\n#define A\nx[0]++;\n#endif\n",
        "k.cl" => kernel(%(#include "a.h"\n#pragma push_macro("B")\n#undef/**/A\n#include "a.h")) },
    "a header that includes itself" =>
      { "a.h" => %(x[0]++;\n#ifndef A\n#define A\n#include "a.h"\n#elif !defined B\n#define B\n#include "a.h"\n#endif\n),
        "k.cl" => kernel('#include "a.h"') },
    "digraphs and split lines" => { "a.h" => "x<:0:> = 3;", "k.cl" => kernel(%(%: /* c */ include \\\n "a.h")) },
    "__has_include" => { "a.h" => "", "k.cl" => kernel(%(#if __has_include("a.h") && !__has_include(<b.h>)\nx[0] = 4;\n#endif)) },
    "__COUNTER__ and __INCLUDE_LEVEL__" => { "a.h" => "x[0] = __COUNTER__ + __INCLUDE_LEVEL__;",
                                             "k.cl" => kernel(%(#include "a.h"\nx[0] += __COUNTER__;)) },
    "a no-break space and a mark in a string" => { "k.cl" => kernel(%(x[0] = sizeof("a\u00A0b\uFEFF");)) },
    "Latin-1 in a string" => { "k.cl" => kernel(%(x[0] = sizeof("\xE9") + (uchar)"\xE9"[0]; // l'\xE9t\xE9)) },
    "a comment's marks in a string" => { "k.cl" => kernel(%(x[0] = sizeof("/* // */") + '"';)) },
    "true in a condition" => { "k.cl" => kernel("#define ON true\n#if ON && !false\nx[0] = 1;\n#else\nx[0] = 2;\n#endif") },
    "a trigraph, and a character in a condition" => { "k.cl" => kernel("??=if '\\377' < 0\nx??(0??) = 1;\n#else\nx[0] = 2;\n#endif") }
  }.each do |oddity, files|
    it "gives the driver's own result for #{oddity}, in a twin and from a dump too" do
      # An index that no proof can know.
      source = files["k.cl"].b.sub(/\n\}\n\z/, "\nx[x[1]] += 0; }\n")
      folder = folder_of({ **files, "k.cl" => source })
      wanted = drivers_own(folder)
      program = Dir.chdir(folder) { OpenCL.build_file("k.cl") }
      FileUtils.rm_rf(folder)
      # The gem's preprocessor does not follow this one, and the kernel runs as it is.
      is_followed = !oddity.start_with?("_Pragma")
      rebuilt = OpenCL.load_program(for_another_driver(program.dump))
      answers = [[program, false], [program, is_followed], [rebuilt, false]].map do |it, checked|
        ints(0, 0).tap { |x| it[:answer].call(x, global: 1, checked:) }[0]
      end
      expect(answers).to all(eq(wanted).and(be_positive))
      expect(program[:answer].unchecked_accesses.size).to eq(is_followed && !oddity.start_with?("Latin") ? 0 : 1)
    end
  end

  def for_another_driver(dump) = Envelope.seal(Envelope.unseal(dump).merge("devices" => []))

  it "keeps the quotes of a character in -D, which some drivers would drop" do
    expect(answer_of(OpenCL.build(answering("A + B"), options: "-DA='x' -D B='1 + 2'"))).to eq(123)
  end

  it "finds a header that is given by name, and named by a macro" do
    source = %(#define H "v.h"\n#include H\n#include "v.h"\n#{answering("V")})
    Dir.chdir(folder_of({ "v.h" => "#define V 1" })) do
      expect(answer_of(OpenCL.build(source, headers: { "v.h" => "#define V 7" }))).to eq(7)
    end
  end

  it "goes on to the next folder for #include_next" do
    folder = folder_of({ "a/v.h" => "#include_next <v.h>\n#define V W + 1", "b/v.h" => "#define W 2" })
    expect(answer_of(OpenCL.build("#include <v.h>\n#{answering("V")}", include: ["#{folder}/a", "#{folder}/b"]))).to eq(3)
  end

  it "builds what a web page or an old editor leaves between literals" do
    source = "int\xA0gr\xF6\xDFe(void) { return 5; }\n\xEF\xBB\xBF#{answering("gr\xF6\xDFe()\xC2\xA0+ 1")}"
    expect(answer_of(OpenCL.build_file("#{folder_of({ "k.cl" => source })}/k.cl", checked: false))).to eq(6)
  end

  it "refuses a dump whose header would be written elsewhere" do
    data = Envelope.unseal(OpenCL.build(answering(1)).dump).tap { |it| it["recipe"]["headers"] = { "../x.h" => "" } }
    expect { OpenCL.load_program(Envelope.seal(data)) }.to raise_error(OpenCL::InvalidBinaryError)
  end

  it "builds with headers where it can write no file for the driver", :subprocess do
    source = %(#include "v.h"\n#{answering("V")})
    expect(ruby(<<~RUBY).out).to eq("[8]\n")
      out = OpenCL.buffer(:int, [0])
      %w[OPENCL_RB_CACHE_DIR TMPDIR TMP].each { |name| ENV[name] = "\#{__FILE__}/none" }
      OpenCL.build(#{source.inspect}, headers: { "v.h" => "#ifdef M_PI_F\\n#define V 8\\n#endif" })[:answer].call(out, global: 1)
      p out.to_a
    RUBY
  end
end
