# frozen_string_literal: true

# Writes a random function of integers, a real and a table. Its integers stay far within 64 bits, and its reals only
# meet operations that are correctly rounded, so a device must give Ruby's very result, or raise what Ruby raises.
class RandomBlock
  PARAMETERS = "a, b, x, table"
  LIMIT = 1009

  # @param is_straight [Boolean] leave out loops and memory
  def initialize(random, has_reals:, is_straight: false)
    @random = random
    @has_reals = has_reals
    @is_straight = is_straight
    @integers = %w[a b m n]
    @loops = []
    @names = Enumerator.produce("k0", &:succ)
  end

  def to_s
    start = ["m = #{literal}", "n = b", "y = x", ("own = [a, 1, b]" unless @is_straight)]
    ["|#{PARAMETERS}|", *start.compact, statements(@is_straight ? 1 : 3), result].join("\n")
  end

  private

  def pick(*choices) = @random.choose(*choices).then { _1.is_a?(Proc) ? _1.call : _1 }

  def often(count, choice) = [choice] * count

  def literal = "(#{pick(0, 1, 2, 3, 4, 7, 8, -1, -2, -5, 100)})"

  def result
    total = "(a + b * 3 + m * 5 + n * 7#{" + own.sum + own[1]" unless @is_straight})"
    @has_reals ? "#{total} + y" : total
  end

  # Each is below 2**31 or so.
  def integer(depth = 2)
    return pick(*often(3, -> { pick(*@integers) }), -> { literal }) if depth.zero?

    one, other = Array.new(2) { -> { integer(depth - 1) } }
    pick(
      *operations(one, other), -> { "(#{truth(depth - 1)} ? #{one[]} : #{other[]})" },
      -> { "#{one[]}.#{pick("abs", "succ", "-@", "~", "clamp(-3, 9)", "remainder(3)", "bit_length")}" },
      -> { "[#{one[]}, #{other[]}].#{pick("min", "max", "sum")}" }, -> { "(#{pick("m", "n")} = #{one[]} % #{LIMIT})" }, one,
      *(-> { "#{real(depth - 1)}.clamp(-99.5, 99.5).#{pick("floor", "round", "to_i")}" } if @has_reals),
      *([-> { "#{pick("table", "own")}[#{index(depth - 1)}]" }, -> { enumeration(depth - 1) }] unless @is_straight)
    )
  end

  def operations(one, other)
    [*often(3, -> { "(#{one[]} #{pick("+", "-", "&", "|", "^")} #{other[]})" }), -> { "(#{one[]} * #{other[]} % #{LIMIT})" },
     -> { "(#{one[]} #{pick("/", "%")} #{pick(2, 3, 8, -4, *often(2, -> { "(#{other[]} | 1)" }), other)})" },
     -> { "(#{one[]} #{pick("<<", ">>")} #{pick(1, 3, -> { "#{other[]} % 5 - 2" })})" }]
  end

  # One that may be bad is no constant, which would be refused.
  def index(depth) = format(pick(*often(6, "%s %% 3"), *often(3, "%s %% 6 - 3"), "(%s + a).clamp(-3, 3)"), integer(depth))

  def enumeration(depth)
    range = "(#{small}#{pick("..", "...")}#{small})"
    counting { |name| "#{range}.#{pick(-> { "sum { |#{name}| #{integer(depth)} }" }, -> { "count { |#{name}| #{truth(depth)} }" })}" }
  end

  def small = pick(-> { "(#{pick(-1, 0, 2, 4)})" }, -> { "(#{integer(0)} % 5)" }, -> { "#{integer(0)}.clamp(-2, 4)" })

  def real(depth)
    return pick("x", "y", "0.75", "(-1.5)", -> { "#{integer(0)}.to_f" }) if depth.zero?

    one = -> { real(depth - 1) }
    pick(-> { "(#{one[]} #{pick("+", "-", "*")} #{pick(one, -> { integer(0) })})" }, -> { "(#{one[]} / (#{one[]}.abs + 1))" },
         -> { "Math.sqrt(#{one[]}#{pick(*often(5, ".abs"), "")})" }, -> { "(#{truth(depth - 1)} ? #{one[]} : #{one[]})" })
  end

  def truth(depth = 1)
    comparison = -> { "(#{integer(depth)} #{pick("<", "<=", "==", "!=", ">", ">=")} #{integer(0)})" }
    return comparison.call if depth.zero?

    pick(*often(3, comparison), -> { "(#{truth(depth - 1)} #{pick("&&", "||")} #{truth(depth - 1)})" }, -> { "(!#{truth(depth - 1)})" },
         -> { "#{integer(0)}.#{pick("even?", "negative?", "between?(0, 5)")}" }, *(-> { "(#{real(1)} < #{real(0)})" } if @has_reals))
  end

  def counting
    name = @names.next
    @integers.push(name)
    yield(name).tap { @integers.pop }
  end

  def statements(depth) = Array.new(@random.range(1, 3)) { statement(depth) }.join("\n")

  def statement(depth)
    variable = -> { pick("a", "b", "m", "n") }
    plain = [
      *often(2, -> { "#{variable[]} = #{integer} % #{LIMIT} - #{pick(0, 500)}" }),
      -> { "#{variable[]} #{pick("+=", "-=", "^=")} #{integer(1)} % 9" },
      -> { "m, n = #{integer(1)} % #{LIMIT}, m" }, *(-> { "y = #{real(2)}.clamp(-1e3, 1e3)" } if @has_reals),
      *(-> { "own[#{index(0)}] #{pick("=", "+=")} #{integer(1)} % 9" } unless @is_straight),
      -> { "#{pick(-> { "return #{result}" }, *(%w[next break] * 2 if @loops.any?))} if #{truth}" }
    ]
    depth.zero? ? pick(*plain) : pick(*plain.first(2), *branches(depth - 1), *(loops(depth - 1) unless @is_straight))
  end

  def branches(depth)
    body = -> { statements(depth) }
    [-> { "#{pick("if", "unless")} #{truth}\n#{body[]}\n#{pick("", -> { "else\n#{body[]}\n" })}end" },
     -> { "case #{integer(1)}\nwhen 0, 2 then #{body[]}\nwhen -9...#{pick(0, 5)} then #{body[]}\nend" }]
  end

  def loops(depth)
    body = -> { @loops.push(1) && statements(depth).tap { @loops.pop } }
    heads = [-> { "#{small}.times" }, -> { "#{small}.#{pick("upto", "downto")}(#{small})" }, -> { "(#{small}...#{small}).each" },
             -> { "#{small}.step(#{small}, #{pick(2, -1, -> { "#{small} | 1" })})" }, -> { "[#{integer(0)}, 2].each" }]
    [*often(2, -> { pick(*heads).then { |head| counting { |name| "#{head} do |#{name}|\n#{body[]}\nend" } } }),
     -> { while_loop(small, body) }]
  end

  def while_loop(last, body)
    counting { |name| "#{name} = 0\n#{pick("while #{name} <", "until #{name} >=")} #{last}\n#{name} += 1\n#{body[]}\nend" }
  end
end
