# frozen_string_literal: true

module OpenCL
  # Gets device memory, and has the GC give some back when there is none.
  module Allocator
    ACCESS = { read_write: 1, write_only: 2, read_only: 4 }.freeze

    class << self
      def flags(access) = Check.choice(access, ACCESS, "access:")

      def access_of(flags) = ACCESS.key(flags & 7) || :read_write

      def retrying(context)
        yield
      rescue AllocationError
        Native::Context.reclaim(context)
        yield
      end
    end
  end
  private_constant :Allocator
end
