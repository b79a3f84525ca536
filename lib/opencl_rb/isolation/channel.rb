# frozen_string_literal: true

require "io/wait"

module OpenCL
  module Isolation
    # Messages between a process and its helper: a length, then Marshal's bytes.
    module Channel
      # The helper's descriptors beyond the standard three.
      REPLIES = 3
      FATE = 4
      LIFELINE = 5

      def self.write(io, message)
        bytes = Marshal.dump(message)
        io.write([bytes.bytesize].pack("Q"), bytes)
      end

      # @return [Object, nil] nil if the other side has gone
      def self.read(io)
        size = io.read(8)&.unpack1("Q") or return
        bytes = io.read(size)
        Marshal.load(bytes) if bytes&.bytesize == size # rubocop:disable Security/MarshalLoad -- from our own process
      end
    end
  end
end
