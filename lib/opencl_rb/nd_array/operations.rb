# frozen_string_literal: true

module OpenCL
  class NDArray
    # The elementwise operations, as OpenCL C over +a+, +b+ and +c+. W is T's wrapping type.
    module Operations
      FLOORED = "T q = a / b, r = a - q * b; bool adjust = r != 0 && (r < 0) != (b < 0);"
      INTEGER_POWER = "if (b < 0) return a == 1 ? 1 : a == -1 ? 1 - 2 * (b & 1) : 0; W r = 1, x = a; " \
                      "for (T n = b; n; n >>= 1, x *= x) if (n & 1) r *= x; return r;"

      # Each row gives a body for +real+, +signed+, +unsigned+ and +bool+ operands; +integer+ and +any+
      # stand for several.
      KEEPING_TYPE = {
        "+": { real: "a + b", integer: "(W)a + (W)b" }, "-": { real: "a - b", integer: "(W)a - (W)b" },
        "*": { real: "a * b", integer: "(W)a * (W)b" }, "-@": { real: "-a", integer: "-(W)a" },
        "/": { real: "a / b", unsigned: "b ? a / b : 0",
               signed: "if (b == 0 || b == -1) return (W)a * (W)b; #{FLOORED} return q - adjust;" },
        "%": { real: "T r = fmod(a, b); return r != 0 && (r < 0) != (b < 0) ? r + b : r;", unsigned: "b ? a % b : 0",
               signed: "if (b == 0 || b == -1) return 0; #{FLOORED} return adjust ? r + b : r;" },
        "**": { real: "b == 2 ? a * a : pow(a, b)", integer: INTEGER_POWER },
        "&": { integer: "a & b", bool: "a & b" }, "|": { integer: "a | b", bool: "a | b" },
        "^": { integer: "a ^ b", bool: "a ^ b" }, "~": { integer: "~a", bool: "!a" },
        "<<": { integer: "(ulong)b < 8 * sizeof(T) ? (W)a << b : 0" },
        ">>": { integer: "(ulong)b < 8 * sizeof(T) ? a >> b : a < 0 ? (T)-1 : 0" },
        abs: { real: "fabs(a)", signed: "abs(a)", unsigned: "a" }, square: { real: "a * a", integer: "(W)a * (W)a" },
        sign: { real: "a != a ? a : (T)((a > 0) - (a < 0))", integer: "(a > 0) - (a < 0)" },
        minimum: { any: "a < b || a != a ? a : b" }, maximum: { any: "a > b || a != a ? a : b" },
        **%i[floor ceil round rint trunc].to_h { |name| [name, { real: "#{name}(a)", integer: "a" }] },
        **%i[clz popcount].to_h { |name| [name, { integer: "#{name}(a)" }] },
        **%i[add_sat sub_sat hadd rhadd mul_hi rotate].to_h { |name| [name, { integer: "#{name}(a, b)" }] }
      }.freeze

      TESTS = {
        "<": "a < b", "<=": "a <= b", ">": "a > b", ">=": "a >= b", eq: "a == b", ne: "a != b", isnan: "a != a"
      }.transform_values { |body| { any: body } }.merge(
        isinf: { real: "isinf(a) != 0", any: "0" }, isfinite: { real: "isfinite(a) != 0", any: "1" },
        signbit: { real: "signbit(a) != 0", any: "a < 0" }
      ).freeze

      # Integers are taken as reals.
      MATHS = {
        %w[a] => %i[acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt cos cosh cospi degrees erf erfc exp exp2
                    exp10 expm1 lgamma log log2 log10 log1p logb radians rsqrt sin sinh sinpi sqrt tan tanh tanpi
                    tgamma],
        %w[a b] => %i[atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder],
        %w[a b c] => %i[fma mix]
      }.flat_map { |names, functions| functions.map { |name| [name, { real: "#{name}(#{names.join(", ")})" }] } }.to_h
              .merge(fdiv: { real: "a / b" }, reciprocal: { real: "1 / a" }).freeze

      BODIES = KEEPING_TYPE.merge(TESTS, MATHS).freeze
      @functions = Hash.new { |by_name, name| by_name[name] = {} }

      class << self
        def arity(name)
          %w[c b a].index { |letter| BODIES[name].values.first.match?(/\b#{letter}\b/) }.then { |index| 3 - index }
        end

        def function(name, type) = @functions[name][type] ||= define(name, type)

        # @return [Hash] the function for operands of one type; nil where they must be promoted first
        def without_promotion(name)
          Hash.new { |by_type, type| by_type[type] = (function(name, type) if body(name, type)) }
        end

        # With +nan_first+, a NaN is replaced before the conversion, and not after.
        def cast(from, to, nan_first: false)
          saturated = nan_first ? "convert_#{to}_sat(a != a ? 0 : a)" : "a != a ? 0 : convert_#{to}_sat(a)"
          body = Types.real?(from) && Types.integer?(to) ? saturated : "a"
          @functions[nan_first ? [from] : from][to] ||=
            Function.new("#{to}(#{from})", to, { a: from }, to == :bool ? "a != 0" : body)
        end

        def select(type)
          @functions[:where][type] ||= Function.new("where(#{type})", type, { a: :bool, b: type, c: type }, "a ? b : c")
        end

        # No type holds both a long and a ulong, so the sign is looked at first.
        def mixed_comparison(name, types)
          order = if types.first == :ulong
                    "b < 0 ? 1 : (a > (ulong)b) - (a < (ulong)b)"
                  else
                    "a < 0 ? -1 : ((ulong)a > b) - ((ulong)a < b)"
                  end
          Function.new("#{name}(#{types.join(",")})", :bool, %i[a b].zip(types).to_h,
                       "(#{order}) #{TESTS[name][:any][/[<>=!]+/]} 0")
        end

        private

        def define(name, type)
          code = body(name, type)
          raise TypeError, "#{name} does not apply to #{type} arrays; cast the array first" unless code

          Function.new("#{name}(#{type})", TESTS.key?(name) ? :bool : type,
                       %i[a b c].first(arity(name)).to_h { |letter| [letter, type] }, code)
        end

        def body(name, type) = kinds(type).filter_map { |kind| BODIES[name][kind] }.first

        def kinds(type)
          return [Types.signed?(type) ? :signed : :unsigned, :integer, :any] if Types.integer?(type)

          [type == :bool ? :bool : :real, :any]
        end
      end
    end
    private_constant :Operations
  end
end
