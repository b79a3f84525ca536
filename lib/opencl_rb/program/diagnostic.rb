# frozen_string_literal: true

module OpenCL
  # One message of the compiler's. +severity+ is +:error+, +:warning+ or +:note+; +file+, +line+,
  # +column+ and +source_line+ are the user's own, and nil where the log names no place.
  Diagnostic = Struct.new(:file, :line, :column, :severity, :message, :source_line, keyword_init: true) do
    # @return [String] as a C compiler prints it, with the source line and a caret
    def to_s
      place = [file, line, column].compact.join(":")
      heading = [place, severity, message].reject { |part| part.to_s.empty? }.join(": ")
      return heading unless source_line

      before = source_line[0, [(column || 1) - 1, 0].max]
      # A generated source may be one endless line.
      skipped = [before.size - 100, 0].max
      [heading, "  #{source_line[skipped, 200]}", *("  #{before[skipped..].gsub(/[^\t]/, " ")}^" if column)].join("\n")
    end
  end
end
