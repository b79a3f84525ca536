# frozen_string_literal: true

module OpenCL
  # Memory that both the host and the device reach: the view in a {Buffer#mapped} block, or
  # {Context#pinned} memory. It exports a MemoryView. Access waits for transfers that use it.
  class HostView < Resource
    include Indexing
    Factory.offer(method(:new))
    Native.export_memory_views(self)

    # @return [Integer]
    attr_reader :size
    alias length size

    def initialize(context, native, element, size, mode)
      super(context, native)
      @element = element
      @size = size
      @mode = mode
    end

    # @return [Symbol, StructType]
    def type = @element.type

    # @return [Integer]
    def bytesize = size * @element.bytesize

    def pinned? = @mode == :pinned

    # @return [String] a copy of the bytes
    def read(offset: 0, size: nil)
      count = Check.span(offset, size, self.size, "view")
      @native.read(offset * @element.bytesize, count * @element.bytesize)
    end

    # @return [Array]
    def to_a(offset: 0, size: nil) = @element.unpack(read(offset:, size:))

    # Takes the same data as {Buffer#write}.
    # @return [self]
    def write(data, offset: 0)
      @native.ensure_live
      raise ArgumentError, "this view was mapped for :read; map it for :write" if @mode == :read

      @native.write(offset, size, data)
      self
    end

    # @return [HostView] new pinned memory with the same contents
    def dup = context.pinned(type, read)

    # @return [HostView] as {#dup}
    def clone(freeze: nil) = freeze ? dup.freeze : dup

    undef_method :raw_handle

    private

    def summary = "#{pinned? ? "pinned" : "mapped"} #{@element.name}[#{size}]"
  end
end
