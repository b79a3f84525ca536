# frozen_string_literal: true

module OpenCL
  module RSpec
    # The matcher behind +compile+.
    class Compile
      def initialize(keywords)
        @keywords = keywords
      end

      def matches?(source)
        OpenCL.public_send(source.respond_to?(:to_path) ? :build_file : :build, source, **@keywords).release
        true
      rescue BuildError => e
        @error = e
        false
      end

      def description = "compile"

      def failure_message = "expected it to compile, but #{@error.message}"

      def failure_message_when_negated = "expected it not to compile, but it did"
    end
  end
end
