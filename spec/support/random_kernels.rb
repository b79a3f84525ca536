# frozen_string_literal: true

# Kernels for the property tests of bounds checks.
module RandomKernels
  # Statements on memory of every kind, each on a line of its own. Every index is in range, but for one that is planted.
  class Accesses
    ITEMS = 8
    # Each work-item has so many elements of each memory to itself.
    SHARE = 8
    HEAD = <<~CL.freeze
      #define AT(p, n) (*((p) + (n)))
      float get(global const float *p, int n) { return p[n]; }
      void add(local float *p, int n, float v) { p[n] += v; }
      kernel void k(global float *out, global const float *in, constant float *table, local float *shared, global int *counts) {
        int id = get_global_id(0), own = id * #{SHARE}, calls = 0; float sum = in[own], private_[#{SHARE}];
        for (int n = 0; n < #{SHARE}; n++) private_[n] = shared[own + n] = in[own + n] * 3;
    CL
    # The statement, the memory that it strays in, its verb, whether the memory is shared out, and its line if that is
    # a helper's. `@` is an index below SHARE.
    FORMS = [
      ["out[own + @] = sum * 0.3f + 1.7f;", "out", "wrote", true], ["out[own + @] += sum * in[own];", "out", "wrote", true],
      ["sum = sum * 0.7f - AT(in, own + @) * sum;", "in", "read", true], ["sum += get(in + own, @) * 1.1f;", "in", "read", true, 2],
      ["add(shared + own, @, sum);", "shared", "wrote", true, 3], ["sum -= shared[own + @] / 3;", "shared", "read", true],
      ["private_[@] = sum + private_[0];", "private_", "wrote"], ["sum += private_[@] * table[1];", "private_", "read"],
      ["sum *= 0.5f + table[@];", "table", "read"], ["sum += atomic_add(counts + own + @, 3);", "counts", "wrote", true],
      ["{ global float *p = out + own; p += @; (*p)--; }", "out", "wrote", true],
      ["((global uint *)out)[own + @] ^= 1;", "out", "wrote", true],
      ["sum += (id & 1 ? in : in + own)[(id & 1) * own + @];", "in", "read", true]
    ].freeze
    INDICES = ["3", "(id & 7)", "(counts[own] & 7)", "(calls++ % 8)", "((uint)fabs(in[own + 1] * 64) % 8)", "min(id * 3, 7)"].freeze

    attr_reader :source, :planted

    def initialize(random)
      forms = Array.new(random.range(4, 9)) { random.choose(*FORMS) }
      culprit = random.range(0, forms.size - 1) if random.boolean
      lines = forms.each_with_index.map do |form, number|
        index = number == culprit ? plant(random, form, number) : random.choose(*INDICES)
        wrap(random, form.first.sub("@", index))
      end
      @source = "#{HEAD}#{lines.join("\n")}\nfor (int n = 0; n < #{SHARE}; n++) out[own + n] += sum + private_[n] + shared[own + n];\n}\n"
    end

    private

    def plant(random, (_, memory, verb, is_shared_out, line), number)
      item = random.range(0, ITEMS - 1)
      size = is_shared_out ? ITEMS * SHARE : SHARE
      index = random.choose(size, size + random.range(1, 5000), -1, -random.range(2, 5000))
      @planted = { argument: memory, index:, size:, work_item: item, line: line || (HEAD.lines.size + number + 1), message: /\Ak #{verb}/ }
      "(id == #{item} ? #{index - (is_shared_out ? item * SHARE : 0)} : 2)"
    end

    def wrap(random, statement)
      random.choose(statement, "for (int n = 0; n < 2; n++) #{statement}", "#{statement} barrier(CLK_LOCAL_MEM_FENCE);",
                    "if (in[own] > -9) #{statement}", "{ int n = 0; do #{statement} while (++n < 2 + (counts[own] & 1)); }")
    end
  end

  # Integer arithmetic, conditions and loops around indices, to put the proofs to the test. One kernel writes at each
  # index, and the other notes the least and the most.
  class Indices
    TYPES = %w[int int uint size_t long short uchar].freeze
    INPUTS = ["a", "b", "get_global_id(0)", "(int)get_global_id(1)", "(int)get_local_id(0)", "get_group_id(0)", "get_local_size(0)"].freeze

    def initialize(random)
      @random = random
      @count = 0
    end

    def source
      body = Array.new(@random.range(1, 2)) { statement([], 3) }.join
      <<~CL
        int helper(int v, int limit) { if (v >= limit) return limit - 1; return v; }
        #define TOUCH(i) out[i] = 1
        kernel void write(global char *out, int a, uint b) { #{body} }
        #undef TOUCH
        #define TOUCH(i) { int at = clamp((long)(i), -1L, 1L << 30); atomic_min(out, at); atomic_max(out + 1, at); }
        kernel void note(global int *out, int a, uint b) { #{body} }
      CL
    end

    private

    def statement(names, depth)
      return "TOUCH(#{value(names, 1)});" if depth.zero?

      name = "v#{@count += 1}"
      inner = ->(known = names) { statement(known, depth - 1) }
      case @random.range(0, 7)
      when 0, 1 then "{ #{@random.choose(*TYPES)} #{name} = #{value(names, 2)}; #{inner[names + [name]]} }"
      when 2 then "if (#{condition(names)}) { #{inner.call} } else { #{@random.boolean ? inner.call : ""} }"
      when 3 then "{ if (#{condition(names)}) return; #{inner.call} }"
      when 4
        change = "if (#{condition(names + [name])}) #{name} = #{value(names, 1)};"
        "{ int #{name} = #{value(names, 1)}; #{change} #{inner[names + [name]]} }"
      when 5 then "switch (#{value(names, 0)} & 3) { case 0: #{inner.call} case 2: #{inner.call} break; }"
      else repetition(name, names, inner[names + [name]])
      end
    end

    # A second counter keeps it short, whatever the first does.
    def repetition(name, names, body)
      test = "#{name} #{@random.choose("<", "<=", ">", ">=", "!=")} #{value(names, 1)}"
      step = @random.choose("++", "--", " += #{value(names, 0)}", " -= 3", " *= 2", " >>= 1")
      escape = "if (#{condition(names + [name])}) #{@random.choose("break", "continue")};" if @random.boolean
      "{ #{@random.choose("uint", "uchar", "short", "long")} #{name} = #{value(names, 1)}; " \
        "for (int #{name}n = 0; #{name}n < 9 && #{test}; #{name}n++, #{name}#{step}) { #{escape} #{body} } }"
    end

    def condition(names)
      comparison = -> { "#{value(names, @random.range(0, 1))} #{@random.choose("<", "<", "<=", ">", ">=", "==", "!=")} #{value(names, 0)}" }
      @random.choose(comparison.call, "#{comparison.call} && #{comparison.call}", "!(#{comparison.call}) || #{comparison.call}")
    end

    def value(names, depth)
      return @random.choose(*names.last(2) * 4, *INPUTS, *Array.new(2) { @random.range(0, 9).to_s }) if depth.zero?

      left, right = Array.new(2) { value(names, @random.range(0, depth - 1)) }
      return "(#{left} < #{right} ? #{value(names, 0)} : #{@random.choose(left, right)})" if @random.range(0, 9).zero?

      @random.choose(left, *%w[+ + - * & | ^].map { |operator| "(#{left} #{operator} #{right})" }, "(#{left} / #{@random.range(1, 4)})",
                     "(#{left} % #{@random.range(1, 9)})", "(#{left} >> 1)", "min((int)#{left}, (int)#{right})",
                     "helper(#{left}, #{right})", "(#{@random.choose(*TYPES)})#{left}")
    end
  end
end
