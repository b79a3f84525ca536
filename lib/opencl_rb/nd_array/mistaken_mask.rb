# frozen_string_literal: true

module OpenCL
  class NDArray
    # <tt>x == 2</tt> is +false+, and +false+ is the index for all axes, so NumPy's <tt>x[x == 2] = 0</tt> would
    # change every element. The value cannot tell, so after such a test the caller's instructions are asked
    # whether its boolean index was written out.
    module MistakenMask
      TESTS = %i[== != !].freeze
      INDEXERS = %i[[] []=].freeze
      PUSHES = /\A(put|get(local|instance|global|class)|dup(array|hash|string)|opt_get(constant_path|inlinecache))/
      # What the others that an index or its value may be made of add to the stack.
      GROWTH = { nop: 0, setn: 0, opt_setinlinecache: 0, getconstant: -1, newrange: -1 }.freeze
      # The file of the last test that gave each boolean.
      @files = {}

      class << self
        # Gives +result+ back. Its caller is the test that the user called.
        def note(result, other)
          return result unless other in Numeric | NDArray | Array | true | false

          @files[result] = caller_locations(2, 1).first&.path
          Arrays.suspect(result)
          result
        end

        # @param count [Integer] how many of the call's arguments are +index+
        def refuse(index, count, (location, code))
          return unless location && location.path == @files[index]

          steps = steps_of(code, location.lineno)
          return unless tests_for_an_index?(steps) || (literals(steps, index) < count && !spreads?(steps))

          raise ArgumentError, "this index is #{index}, from ==, != or ! on a whole array, and would take every " \
                               "element; for a mask write x.eq(2), x.ne(2) or ~mask"
        end

        private

        # From the line's first instruction to its last, with those of any lines that it continues on.
        def steps_of(code, wanted)
          line = nil
          steps = code.to_a.last.filter_map do |item|
            line = item if item.is_a?(Integer)
            [line, item] if item.is_a?(Array)
          end
          lines = steps.map(&:first)
          lines.include?(wanted) ? steps[lines.index(wanted)..lines.rindex(wanted)].map(&:last) : []
        end

        def call_in(step) = step.find { |operand| operand.is_a?(Hash) && operand.key?(:orig_argc) }

        def tests_for_an_index?(steps)
          steps.each_index.any? { |at| TESTS.include?(call_in(steps[at])&.fetch(:mid)) && index?(steps.drop(at + 1)) }
        end

        # Whether the value on top of the stack goes on to be an index.
        def index?(steps)
          steps.inject(0) do |above, step|
            call = call_in(step) or next above + (growth(step.first) or return false)
            taken = call[:orig_argc] + call.fetch(:kw_arg, []).size
            next above - taken if taken < above

            return INDEXERS.include?(call[:mid]) && taken > above && (call[:mid] == :[] || above.positive?)
          end
          false
        end

        def growth(name) = name.match?(PUSHES) ? 1 : GROWTH[name]

        # Ruby 3.1 also pushes a boolean for each constant that it looks up.
        def literals(steps, value)
          [*steps, []].each_cons(2).count { |step, (after)| step == [:putobject, value] && after != :getconstant }
        end

        def spreads?(steps) = steps.any? { |name, *| name.match?(/splat|concat(to)?array|pushtoarray/) }
      end
    end
    private_constant :MistakenMask
  end
end
