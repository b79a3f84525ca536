# frozen_string_literal: true

module OpenCL
  # Checks of what users pass in. Each returns the value that passed.
  module Check
    LARGEST_SIZE = (2**63) - 1
    # Of a list with Arrays in it.
    DEEPEST_LIST = 32
    LONGEST_LIST = 1 << 22

    module_function

    def instance(value, type, name)
      return value if type === value # rubocop:disable Style/CaseEquality -- a BasicObject has no is_a?

      raise TypeError, "#{name} must be #{article(type.name)}, not #{describe(value)}"
    end

    def size(value, name)
      return value if Integer === value && value >= 0 && value.bit_length < 64 # rubocop:disable Style/CaseEquality

      instance(value, Integer, name)
      raise ArgumentError, "#{name} cannot be negative (#{value})" if value.negative?

      raise RangeError, "#{name} overflows 64 bits (#{value})"
    end

    def positive(value, name, most = LARGEST_SIZE)
      raise ArgumentError, "#{name} must be positive" if size(value, name).zero?
      raise RangeError, "#{name} is at most #{most}, not #{value}" if value > most

      value
    end

    def checked(value)
      return value if value in true | false | nil

      raise TypeError, "checked: takes true, false or nil, not #{describe(value)}"
    end

    # A value, or Arrays of them, as one Array. Arrays that share their rows can be far longer than they look.
    def list(value, name)
      if value.is_a?(Array) && value.any?(Array) && flat_size(value, name, {}.compare_by_identity, 1) > LONGEST_LIST
        raise ArgumentError, "#{name} has more than #{LONGEST_LIST} items"
      end

      [value].flatten
    end

    def flat_size(array, name, known, depth)
      raise ArgumentError, "#{name} is nested more than #{DEEPEST_LIST} deep, or holds itself" if depth > DEEPEST_LIST

      known[array] ||= array.sum { |item| Array === item ? 1 + flat_size(item, name, known, depth + 1) : 1 } # rubocop:disable Style/CaseEquality
    end

    # One to three sizes, from an Integer or an Array.
    def sizes(value, name)
      sides = value.is_a?(Array) ? value : [value]
      raise ArgumentError, "#{name} needs 1 to 3 sizes, not #{sides.size}" unless sides.size.between?(1, 3)

      sides.map { |side| size(side, name) }
    end

    # @return [Integer] the count of elements from +offset+: +count+, or all the rest
    def span(offset, count, total, noun = "buffer")
      size(offset, "offset:")
      count = count.nil? ? [total - offset, 0].max : size(count, "size:")
      return count if offset + count <= total

      raise IndexError, "#{count} elements at offset #{offset} pass the end of a #{noun} of #{total}"
    end

    def string(value, name)
      text = instance(value.is_a?(Symbol) ? value.name : value, String, name)
      text = text.encode(Encoding::UTF_8) unless text.encoding.ascii_compatible?
      raise ArgumentError, "#{name} holds a NUL: #{text.inspect[0, 80]}" if text.b.include?("\0")

      text.dup.force_encoding(Encoding::UTF_8)
    end

    def path(value, name)
      string(value.respond_to?(:to_path) ? value.to_path : instance(value, String, name), name)
    end

    def timeout(value)
      return if value.nil?
      raise TypeError, "timeout: must be seconds, not #{describe(value)}" unless value.is_a?(Numeric) && value.real?
      raise ArgumentError, "timeout: must be zero or more, not #{value}" unless value >= 0

      value.to_f
    end

    # @return [Object] what +table+ holds for +value+
    def choice(value, table, name)
      table.fetch(nested?(value) ? Array : value) do
        raise ArgumentError, "#{name} must be one of #{table.keys.map(&:inspect).join(", ")}; " \
                             "not #{excerpt(value)}#{suggestion(value, table.keys) unless nested?(value)}"
      end
    end

    # For the keywords that +receiver+'s method +name+ collected in +**unknown+.
    def no_keywords(unknown, receiver, name, subject = name)
      return if unknown.empty?

      known = receiver.method(name).parameters.filter_map { |kind, keyword| keyword if %i[key keyreq].include?(kind) }
      raise ArgumentError, "#{subject}: unknown keyword #{unknown.keys.map(&:inspect).join(", ")} " \
                           "(known: #{known.join(", ")})#{suggestion(unknown.keys.first, known)}"
    end

    def suggestion(word, dictionary)
      return "" unless defined?(DidYouMean::SpellChecker)

      guess = DidYouMean::SpellChecker.new(dictionary:).correct(word.to_s.scrub).first
      guess ? "\nDid you mean?  #{guess.inspect}" : ""
    end

    # Hashing or showing one may take longer than any program runs.
    def nested?(value) = value.is_a?(Array) && value.any?(Array)

    def excerpt(value) = nested?(value) ? "an Array of #{value.size}, with Arrays in it" : value.inspect[0, 200]

    def describe(value) = value.nil? ? "nil" : article(value.class.to_s)

    def article(noun) = "#{noun.match?(/\A[AEIOU]/) ? "an" : "a"} #{noun}"
  end
  private_constant :Check
end
