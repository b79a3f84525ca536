# frozen_string_literal: true

module OpenCL
  # One message of the compiler's. +severity+ is +:error+, +:warning+ or +:note+; +file+, +line+,
  # +column+ and +source_line+ are the user's own, and nil where the log names no place.
  Diagnostic = Struct.new(:file, :line, :column, :severity, :message, :source_line, keyword_init: true) do
    # @return [String] as a C compiler prints it, with the source line and a caret
    def to_s = Native.diagnostic_text(to_a)
  end
end
