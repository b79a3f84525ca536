# frozen_string_literal: true

module OpenCL
  # A rough look at how much a source keeps in private arrays. A false alarm costs only a measurement.
  module PrivateArrays
    DIRECTIVE = /^\s*#\s*(define\s+\w+)?((?:[^\n\\]|\\\n?)*+)/
    INNERMOST = /\([^()]*\)|=\s*\{(?:[^{}]|\{[^{}]*\})*+\}/
    DEEPEST = 32
    DECLARATION = /\A\s*(?!(?:return|else|do|case|goto|if|for|while|switch)\b)\w+[\s*]+\w/
    NOT_PRIVATE = /\b(?:__)?(?:local|constant)\b[^*]*\z/
    DECLARATOR = /(?:\A|,)[\w\s*]*+((?:\[[^\[\]]*\]\s*)+)/

    class << self
      # Whether they may take more than so many bytes.
      def may_exceed?(code, bytes)
        return false unless code.include?("[")

        statements(code).grep(DECLARATION).grep_v(NOT_PRIVATE).sum { |statement| bytes_in(statement) } > bytes
      end

      private

      # Of macros only the bodies stay; of calls, conditions and initializers, nothing.
      def statements(code)
        text = code.gsub(DIRECTIVE) { Regexp.last_match(1) ? ";#{Regexp.last_match(2)};" : ";" }.gsub("\\\n", " ")
        DEEPEST.times { text.gsub!(INNERMOST, " ") or break }
        text.split(/[;{}]/).select { |statement| statement.include?("[") }
      end

      def bytes_in(statement)
        type = statement[/\A[\w\s]*/].split.find { |word| ElementType.numeric?(word) }
        statement.scan(DECLARATOR).sum do |(bounds)|
          lengths = bounds.scan(/\[\s*(.*?)\s*\]/m).map { |(length)| Integer(length, exception: false) }
          type && lengths.all? ? lengths.inject([ElementType.for(type).bytesize, 8].max, :*) : Float::INFINITY
        end
      end
    end
  end
  private_constant :PrivateArrays
end
