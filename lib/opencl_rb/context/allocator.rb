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
        reclaim(context)
        yield
      end

      private

      def reclaim(context)
        GC.start
        context.trim
        begin
          # Commands hold on to their memory until they end.
          context.queue.finish(timeout: 10)
        rescue TimeoutError, ReleasedError
          nil
        end
        Native.await_releases(10)
      end
    end
  end

  # Decides when dropped buffers are worth a collection, so that the pool gets them back.
  class PoolKeeper
    def initialize(context)
      @context = context
      @lent_after_minor = @lent_after_major = 0
    end

    # @return [Native::Memory, nil]
    def recycle(element, bytes)
      Native::Memory.recycled(@context, element, bytes) ||
        (Native::Memory.recycled(@context, element, bytes) if collect(bytes))
    end

    private

    def lent = @context.memory_stock[1]

    # Buffers that survive a few minor collections need a major one, so growth brings that on.
    def collect(bytes)
      _, before, _, budget = @context.memory_stock
      @lent_after_minor = [@lent_after_minor, before].min
      return false if before + bytes <= @lent_after_minor + budget

      GC.start(full_mark: false)
      @lent_after_major = [@lent_after_major, lent].min
      if lent > (@lent_after_major * 3 / 2) + budget
        GC.start
        @lent_after_major = lent
      end
      @lent_after_minor = lent
    end
  end
  private_constant :Allocator, :PoolKeeper
end
