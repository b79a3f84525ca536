# frozen_string_literal: true

module OpenCL
  # An +inspect+ never raises, and must not use up the BoundsError that a real wait is to raise.
  module Overruns
    # @return [String, nil] the first line of one's message
    def self.unraised(context) = Native::Context.peek_at_overrun(context, 0.25)&.lines&.first&.strip
  end
  private_constant :Overruns
end
