# frozen_string_literal: true

module OpenCL
  class Kernel < Resource
    # An access that bounds checks cannot follow, or the reason why they can follow none of a kernel's. +file+ and
    # +line+ are the user's own, and nil where there is no place to name.
    UncheckedAccess = Struct.new(:file, :line, :reason) do
      # @return [String] as a compiler would print it
      def to_s = file ? "#{file}:#{line}: #{reason}" : reason
    end
  end
end
