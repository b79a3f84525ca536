# frozen_string_literal: true

module OpenCL
  # A build's macros, include folders and flags, checked. Drivers crash on a bare +-D+, and split
  # values at spaces, so macros and folders never reach them as flags.
  class Options
    MACRO = /\A[A-Za-z_]\w*(\([\w\s,.]*\))?\z/
    WORD = /(?:[^\s"']|"(?:[^"\\]|\\.)*"|'[^']*')+/m
    # A macro that is a character keeps its quotes, as it does when a compiler is given it.
    CHARACTER = /\A(?:-D)?\w+='(?:[^'\\]|\\.|\\x\h\h|\\[0-7]{2,3})'\z/
    # Flags whose value is a word of its own.
    VALUED = %w[-s -x -Xclang -mllvm -nv-maxrregcount].freeze

    attr_reader :flags, :folders, :forced_headers

    # As a shell would, but leaving the backslashes of paths alone.
    def self.split(options)
      text = options.nil? ? "" : Check.string(options, "options:").scrub
      raise ArgumentError, "options: has an unclosed quote: #{text}" if text.gsub(WORD, "").match?(/["']/)

      text.scan(WORD).map do |word|
        next word if word.match?(CHARACTER)

        word.gsub(/"((?:[^"\\]|\\.)*)"|'([^']*)'/m) do
          Regexp.last_match(2) || Regexp.last_match(1).gsub(/\\(["\\])/, '\1')
        end
      end
    end

    def initialize(options, define: {}, include: [])
      @flags = []
      @directives = []
      @forced_headers = []
      @folders = []
      Check.list(include, "include:").compact.each { |path| add_folder(Check.path(path, "include:"), required: true) }
      words = options.is_a?(Array) ? options.map { |word| Check.string(word, "options:") } : Options.split(options)
      take(words.shift, words) until words.empty?
      Check.instance(define, Hash, "define:").each { |name, value| add_macro(name, literal(name, value)) }
    end

    def prelude = @directives.join

    # For a build that has no source.
    def only_flags
      return flags if @directives.empty? && folders.empty? && forced_headers.empty?

      raise ArgumentError, "options: -D, -U and -I apply only to source"
    end

    private

    def take(word, rest)
      case word
      when "-include" then @forced_headers << value_of(word, "", rest)
      when /\A-D/
        value_of("-D", word[2..], rest).split("=", 2).then { |name, value| add_macro(name, value || "1") }
      when /\A-U/ then @directives << "#undef #{macro_name(value_of("-U", word[2..], rest))}\n"
      when /\A-I/ then add_folder(value_of("-I", word[2..], rest), required: false)
      when *VALUED then @flags.push(word, value_of(word, "", rest))
      when /\A-[^\s"']+\z/ then @flags << word
      else raise ArgumentError, "options: #{word.inspect} is not a flag; a flag starts with - and holds no spaces"
      end
    end

    def value_of(flag, attached, rest)
      return attached unless attached.empty?
      return rest.shift if rest.first && !rest.first.start_with?("-") && !rest.first.empty?

      raise ArgumentError, "options: #{flag} needs a value"
    end

    def add_folder(folder, required:)
      raise ArgumentError, "include: #{folder} is not a folder" if required && !File.directory?(folder)

      @folders << Source.absolute(folder)
    end

    def add_macro(name, value)
      raise ArgumentError, "define: the value of #{name} ends in a backslash" if value.rstrip.end_with?("\\")

      @directives << "#define #{macro_name(name)} #{Comments.blank(value).gsub(/\\?(\r\n?|\n)/, " \\\\\n")}\n"
    end

    def macro_name(name)
      Check.string(name, "a macro's name").tap do |text|
        raise ArgumentError, "#{text.inspect} is not a macro's name" unless text.b.match?(MACRO)
      end
    end

    def literal(name, value)
      case value
      when Integer then value > Check::LARGEST_SIZE ? "#{value}UL" : value.to_s
      when Float then value.finite? ? value.to_s : value.to_s.upcase
      when true, false then value ? "1" : "0"
      when nil then ""
      when String, Symbol then Text.utf8(Check.string(value, "the value of #{name}"))
      else raise TypeError, "define: #{name} takes a number, String, Symbol, true, false or nil; " \
                            "not #{Check.describe(value)}"
      end
    end
  end
  private_constant :Options
end
