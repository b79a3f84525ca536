# frozen_string_literal: true

module OpenCL
  # Turns C comments into spaces, keeping every other token at its line and column.
  module Comments
    # As for a compiler, a quote that is not closed ends with its line.
    TOKEN = %r{"(?>[^"\\\n]+|\\.)*+"?|'(?>[^'\\\n]+|\\.)*+'?|//(?>[^\n\\]+|\\(?:[ \t]*\n)?)*+|/\*.*?(?:\*/|\z)}m

    def self.blank(text)
      return text unless text.include?("/")

      text.gsub(TOKEN) do |token|
        is_comment = token.start_with?("//") || (token.start_with?("/*") && token.size > 3 && token.end_with?("*/"))
        # A comment's line breaks do not end a directive, and neither do escaped ones.
        if is_comment
          token.split("\n", -1).then { |*lines, last| "#{" \\\n" * lines.size}#{" " * last.bytesize}" }
        else
          token
        end
      end
    end
  end
  private_constant :Comments
end
