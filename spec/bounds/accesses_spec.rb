# frozen_string_literal: true

RSpec.describe "what bounds checks follow" do
  def kernel_of(body, before = "", **keywords)
    OpenCL.build("#{before}\nkernel void k(global int *x, constant int *c, local int *l, int i) { #{body} }", **keywords)[:k]
  end

  # `x` has 8 elements, in the middle of a larger allocation.
  def launch(kernel, i, **keywords)
    step = sub_buffer_step
    whole = OpenCL.buffer(:int, [*[-1] * step, *1..8, *[-1] * step])
    error = overrun { kernel.call(whole.sub_buffer(offset: step, size: 8), ints(5, 6, 7), OpenCL.local(:int, 4), i, global: 1, **keywords) }
    [error, whole.to_a]
  end

  helpers = <<~CL
    #define AT(p, n) (*((p) + (n)))
    typedef struct __attribute__((packed)) { char tag; int a[2]; short pad; char more; } Packed;
    typedef struct { int a, b; } Pair;
    constant int TABLE[] = { 1, 2, 3 };
    int later(global int *p, int n);
    void put(global int *p, int n) { p[n] = 9; }
    global int *row(global int *p, int n) { return n < 0 ? 0 : p + 2 * n; }
    void twice(int a[], int n) { a[n] *= 2; }
    int later(global int *p, int n) { put(p + 1, n - 1); return 3; }
  CL

  # The body, the last `i` that is in range, and what the next reports.
  {
    "a subscript" => ["x[i] = 9;", 7, "wrote x[8], and x has 8"],
    "a subscript the other way round" => ["i[x]++;", 7, "wrote x[8]"],
    "a negative index" => ["x[3 - i] += 2;", 3, "wrote x[-1]"],
    "a dereference in a macro" => ["x[0] = AT(x, i);", 7, "read x[8]"],
    "a pointer that walks" => ["global int *p = x; for (int n = 0; n <= i; n++) *p++ = n;", 7, "wrote x[8]"],
    "a pointer initialized in braces" => ["global int *p = { x + 1 }; p[i] = 9;", 6, "wrote x[8]"],
    "a choice of pointers" => ["local int t[2]; local int *p = x[0] ? t : l; p[i] = 1; x[0] = p[0] * 0;", 1, "wrote t[2], and t has 2"],
    "a cast to a narrower type" => ["((global char *)x)[i] = 1;", 31, "wrote x[8]"],
    "a cast to a vector, and a component" => ["((global int4 *)x)[i].y = 1;", 1, "wrote x[8]"],
    "a struct's field" => ["((global Pair *)x + i)->b = 1;", 3, "wrote x[9]"],
    "an array in a packed struct" => ["((global Packed *)x)[2].a[i] = 1;", 0, "wrote x[8]"],
    "a whole struct" => ["Pair p = ((global Pair *)x)[i]; ((global Pair *)x)[0] = p;", 3, "read x[8]"],
    "a vector literal's component" => ["x[0] = (int4)(x[i]).y;", 7, "read x[8]"],
    "a vector's lane" => ["int4 v = (int4)(1, 2, 3, 4); x[0] = v[i];", 3, "read v[4], and v has 4"],
    "helpers, one of them defined later" => ["x[0] = later(x, i);", 7, "wrote x[8]"],
    "a pointer that a helper returns" => ["row(x, i)[1] = 1;", 3, "wrote x[9]"],
    "a private array in a helper" => ["int a[3] = { 1, 2, 3 }; twice(a, i); x[0] = a[2];", 2, "wrote a[3], and a has 3"],
    "an array of arrays" => ["int a[2][3] = { { 0 } }; a[1][i] = 4; x[0] = a[1][2];", 2, "wrote a[6], and a has 6"],
    "a constant argument" => ["x[0] = c[i];", 2, "read c[3], and c has 3"],
    "a constant table" => ["x[0] = TABLE[i];", 2, "read TABLE[3]"],
    "a pointer into a constant table" => ["constant int *p = x[0] ? TABLE + 1 : c; x[0] = p[i];", 1, "read TABLE[3]"],
    "a vector from a constant table" => ["x[0] = vload2(i, TABLE).x + *(TABLE + i);", 0, "read TABLE[3]"],
    "a kernel's own constant table" => ["constant int own[2] = { 4, 5 }; x[0] = own[i];", 1, "read own[2]"],
    "a local argument" => ["l[i] = 2; barrier(CLK_LOCAL_MEM_FENCE); x[0] = l[3];", 3, "wrote l[4], and l has 4"],
    "vload" => ["x[0] = vload3(i, x).z;", 1, "read x[8]"],
    "vstore" => ["vstore4((int4)(9), 1, x + i);", 0, "wrote x[8]"],
    "vstore_half and vload_half" => ["vstore_half2(vload_half2(0, (global half *)x), i, (global half *)x);", 7, "wrote x[8]"],
    "an atomic" => ["x[0] = atomic_add(&x[i], 2);", 7, "wrote x[8]"],
    "a second result" => ["x[0] = frexp(12.0f, x + i) * 4;", 7, "wrote x[8]"],
    "a copy's target" => ["event_t e = async_work_group_copy(l, x, i, 0); wait_group_events(1, &e); x[7] = l[3];", 4, "wrote l[4]"],
    "a strided copy's source" => ["event_t e = async_work_group_strided_copy(l, x, 2, i, 0); wait_group_events(1, &e); x[0] = l[1];", 7,
                                  "read x[8]"],
    "an index that wraps in bytes" => ["x[(long)i << 62] = 9;", 0, "wrote x[#{2**62}]"],
    "goto and switch" => ["int n = 0; again: switch (n) { case 0: n = i; goto again; default: x[n] = 1; }", 7, "wrote x[8]"]
  }.each do |form, (body, last, report)|
    it "follows #{form}" do
      skip "Rusticl's compiler takes no goto" if rusticl? && body.include?("goto")
      kernel = kernel_of(body, helpers)
      error, memory = launch(kernel, last + 1)
      expect(error&.message).to start_with("k #{report}")
      expect(memory.first(sub_buffer_step) + memory.last(sub_buffer_step)).to all(eq(-1))
      expect(launch(kernel, last)).to eq(launch(kernel, last, checked: false))
      expect(kernel.unchecked_accesses).to be_empty
    end
  end

  it "evaluates an index once, and takes no sizeof or address for an access" do
    kernel = kernel_of(<<~CL)
      int n = x[0];
      x[n++] += x[c[0] - 3]--;
      x[x[0] + 2] = x[4] = sizeof(x[900]) + (&x[900] - &x[i]) + n;
    CL
    expect(launch(kernel, 890).then { |error, memory| [error, memory[sub_buffer_step, 8]] }).to eq([nil, [1, 5, 2, 16, 16, 6, 7, 8]])
  end

  it "reaches barriers from the work-items that stray, too" do
    kernel = OpenCL.build(<<~CL)[:k]
      int exchanged(local int *l, int v) { l[get_local_id(0)] = v; barrier(CLK_LOCAL_MEM_FENCE); return l[7 - get_local_id(0)]; }
      kernel void k(global int *x, local int *l) { x[get_local_id(0)] = exchanged(l, get_local_id(0)); }
    CL
    x = ints(0, 0, 0)
    expect(overrun { kernel.call(x, OpenCL.local(:int, 8), global: 8, local: 8) }).to have_attributes(index: 3, work_item: 3)
    expect(x.to_a).to eq([7, 6, 5])
  end

  it "keeps the part of a vector or a copy that is within, when the rest is not" do
    kernel = kernel_of(<<~CL)
      event_t e = async_work_group_copy(l, x - i, 4, 0);
      wait_group_events(1, &e);
      int4 a = vload4(0, x + 8 - i), b = ((global int4 *)(x + 4))[0] + vload4(0, l);
      vstore4(a, 0, x); vstore4(b, 1, x);
    CL
    expect(launch(kernel, 2).last[sub_buffer_step, 8]).to eq([7, 8, 0, 0, 5, 6, 8, 10])
  end

  it "stops a loop that waits for a value from beyond the end", unless: simulator? || rusticl? do
    error, = as_in_a_script { launch(kernel_of("long n = 0; while (x[n] != i) n++; x[0] = n;"), 99) }
    expect(error.message).to include("read x[8]", "A loop went on reading there, and was stopped.")
  end

  it "catches OpenCL::NULL and a null pointer" do
    kernel = OpenCL.build("kernel void k(global int *x, int i) { global int *p = 0; if (i) p = x; *p = 1; }")[:k]
    expect(overrun { kernel.call(OpenCL::NULL, 1, global: 1) }.message).to include("x has 0 elements")
    expect(overrun { kernel.call(ints(0), 0, global: 1) }.message).to include("wrote through a null pointer")
  end

  it "follows generic pointers, and old OpenCL C" do
    old = kernel_of("put(x, i);", "void put(global int *p, int n) { p[n] = 1; }", options: "-cl-std=CL1.1")
    expect(launch(old, 8).first.index).to eq(8)
    skip_unless_supported(:device_enqueue)
    kernel = kernel_of("int a[2]; put(x, i); put(l, i - 5); put(a, 1);", "void put(int *p, int n) { p[n] = 1; }", options: "-cl-std=CL2.0")
    expect([7, 8, 4].map { |i| launch(kernel, i).first&.argument }).to eq([nil, "x", "l"])
  end

  it "takes the branches that the driver takes" do
    kernel = kernel_of("x[0] = A; x[i + x[1]] = B + C;", <<~CL)
      #if __OPENCL_VERSION__ >= 120 && defined(M_PI_F) && !defined(NO_SUCH_MACRO)
      #define A __OPENCL_VERSION__
      #endif
      #ifdef cl_khr_fp64
      #define B 10
      #else
      #define B 20
      #endif
      #if __has_builtin(__builtin_astype) || __has_attribute(ext_vector_type)
      #define C __LINE__
      #else
      #define C 0
      #endif
    CL
    expect(launch(kernel, 5)).to eq(launch(kernel, 5, checked: false))
    expect(launch(kernel, 6).first.index).to eq(8)
  end

  describe "what it cannot follow" do
    it "is listed by file and line, and runs as it is" do
      path = "#{folder_of({ "k.cl" => <<~CL })}/k.cl"
        kernel void k(global int *x, int i) {
          global int *rows[2] = { x, x + 1 };
          rows[i][0] = 5;
          x[i + 1] = 6;
        }
      CL
      kernel = OpenCL.build_file(path)[:k]
      expect(kernel.unchecked_accesses).to contain_exactly(have_attributes(file: path, line: 3,
                                                                           to_s: /k.cl:3: its pointer cannot be traced/))
      expect(ints(0, 0, 0).tap { |x| kernel.call(x, 1, global: 1) }.to_a).to eq([0, 5, 6])
      expect(overrun { kernel.call(ints(0, 0), 1, global: 1) }).to have_attributes(file: path, line: 4)
    end

    it "is said aloud only when all launches are to be checked" do
      kernel = OpenCL.build(answering("__builtin_types_compatible_p(int, int) + 41"))[:answer]
      out = ints(0)
      expect { as_in_a_script { kernel.call(out, global: 1) } }.not_to output.to_stderr
      expect { 2.times { kernel.call(out, global: 1, checked: true) } }
        .to output(/\Aopencl_rb: answer runs unchecked: .*cannot be parsed at `int`\n\z/).to_stderr
      expect([out[0], kernel.unchecked_accesses.size]).to eq([42, 1])
    end

    it "includes a kernel whose twin does not build" do
      kernel = kernel_of("int opencl_rb_own = 2; x[x[0]] = opencl_rb_own + 40;")
      expect { expect(launch(kernel, 0).last).to include(42) }.to output(/k runs unchecked: its checked twin does not build/).to_stderr
    end

    it "includes a kernel that keeps a value between launches", requires: :device_enqueue do
      kernel = kernel_of("x[x[0]] = ++count;", "global int count = 0;", options: "-cl-std=CL2.0")
      expect(kernel.unchecked_accesses.map(&:reason)).to contain_exactly(/count keeps its value between launches/)
    end
  end
end
