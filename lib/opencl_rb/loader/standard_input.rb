# frozen_string_literal: true

module OpenCL
  module Loader
    # PoCL-Remote 7.1 polls descriptor 0 in place of a pipe of its own: it eats input, and hangs at its end.
    module StandardInput
      # Moves Ruby's standard input to another descriptor.
      def self.shelter
        exposed = Object.const_get(:STDIN)
        return if @exposed || exposed.closed?

        @exposed = exposed
        Object.send(:remove_const, :STDIN)
        moved = Object.const_set(:STDIN, exposed.dup)
        $stdin = moved if $stdin.equal?(exposed)
        Native.silence_standard_input
      end
    end
  end
end
