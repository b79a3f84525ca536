# frozen_string_literal: true

require_relative "buffer/indexing"
require_relative "buffer/transfers"
require_relative "buffer/rectangles"

module OpenCL
  # Typed device memory. Offsets and sizes count elements.
  #
  # Commands take +queue:+ and +after:+. One on the default queue follows all earlier commands on
  # its buffers, and they follow it; between two other queues, +after:+ gives the order.
  # @see Context#buffer
  class Buffer < Resource
    include Indexing
    Factory.offer(method(:new))
    PREVIEW = 6
    private_constant :PREVIEW

    # @return [Integer]
    attr_reader :size
    alias length size
    # @return [Symbol] what the host may do: +:read_write+, +:read_only+, +:write_only+ or +:none+
    attr_reader :host_access

    # Wraps another library's +cl_mem+, and retains it.
    def self.from_raw_handle(address, type, context: OpenCL.context)
      element = ElementType.for(type)
      Check.positive(address, "a handle")
      new(Route.context(context), Native::Memory.import(context, element, address), element)
    end

    def initialize(context, native, element, host_access = :read_write, svm = nil, size = nil)
      super(context, native)
      @element = element
      @size = size || element.count_in(native.size)
      @host_access = host_access
      @svm = svm
    end

    # @return [Symbol, StructType]
    def type = @element.type

    # @return [Integer]
    def bytesize = size * @element.bytesize

    # @return [Symbol] what kernels may do: +:read_write+, +:read_only+ or +:write_only+
    def access = @native.access

    # Whether it is shared virtual memory. If so, {#raw_handle} is its address.
    def svm? = !@svm.nil?

    # The same bytes as another type. Releasing either buffer releases both.
    # @return [Buffer]
    def as(type)
      element = ElementType.for(type)
      Factory.make(Buffer, context, @native.retype(element), element, host_access, @svm)
    end

    # A buffer over a part of this one. The offset in bytes must suit the device's +mem_base_addr_align+.
    # @raise [UnsupportedError] if it overlaps another, unless the device supports +:overlapping_sub_buffers+
    # @return [Buffer]
    def sub_buffer(offset:, size: nil, &block)
      part = Factory.make(Buffer, context, @native.sub_buffer(*byte_span(offset, size)), @element, host_access, @svm)
      Scope.around(part, &block)
    end

    # Whether the two are parts of one allocation.
    def shares_memory?(other) = Native::Memory.share_an_allocation(self, Check.instance(other, Buffer, "other"))

    # Does not wait.
    # @param value [Object] one element; a number for all lanes of a vector; or 0 for zeros of any type
    # @return [self]
    def fill(value, offset: 0, size: nil, queue: nil, after: nil, **unknown)
      Check.no_keywords(unknown, self, :fill)
      perform(:fill, [], [value, *byte_span(offset, size)], queue, after)
      self
    end

    # Does not wait, except between shared virtual memory and an ordinary buffer.
    # @param to [Integer] the offset in +target+
    # @return [Buffer] +target+
    def copy_to(target, offset: 0, size: nil, to: 0, queue: nil, after: nil, **unknown)
      Check.no_keywords(unknown, self, :copy_to)
      require_same_type(Check.instance(target, Buffer, "the target"))
      from, length = byte_span(offset, size)
      start, = target.byte_span(to, ElementType.for(target.type).count_in(length))
      perform(:copy, [target], [from, target, start, length], queue, after)
      target
    end

    # @return [Buffer] a new buffer with the same contents
    def dup
      copy = if svm?
               context.svm(type, size:, fill: nil, fine: @svm == :fine)
             else
               context.buffer(type, size:, fill: nil, access:, host_access:)
             end
      Scope.prepare(copy) { copy_to(copy) }
    end

    # @return [Buffer] as {#dup}
    def clone(freeze: nil) = freeze ? dup.freeze : dup

    # A range's present contents, whatever is written later. Nothing is copied before such a write.
    # @return [Snapshot]
    def snapshot(offset: 0, size: nil)
      Factory.make(Snapshot, self, Native::Snapshot.take(@native, *byte_span(offset, size)), offset)
    end

    # Moves the memory to the queue's device, or to the host, ahead of its use.
    # @return [Event]
    def migrate(host: false, queue: nil, after: nil)
      Factory.make(Event, context, Native::Buffer.migrate(self, Route.for(context, queue, after), host))
    end

    # Ask anew for each foreign write: snapshots and lazy arrays take the asking as one.
    def raw_handle = @native.export

    protected

    def byte_span(offset, count)
      @native.ensure_live
      count = Check.span(offset, count, size)
      [offset * @element.bytesize, count * @element.bytesize]
    end

    private

    def require_same_type(other)
      return if other.type == type || other.type == :void || type == :void

      raise TypeError, "cannot copy between #{@element.name} and #{other.type}; to convert the values, " \
                       "use target.write(buffer.to_a), or for the same bytes buffer.as(#{other.type.inspect})"
    end

    def perform(command, others, arguments, queue, after)
      recorder = Recorder.current or
        return Native::Buffer.public_send(command, self, Route.for(context, queue, after), *arguments)

      recorder.add(self, { queue:, after: }) { |steps| steps.public_send(command, self, *arguments) || others }
    end

    def summary = "#{"svm " if svm?}#{@element.name}[#{size}] #{preview}"

    def preview
      return "(#{Native.bytes_in_words(bytesize)})" if type == :void || !(host_access in :read_write | :read_only)

      count = [size, PREVIEW / (@element.bytesize > 8 ? 3 : 1)].min
      overrun = Native::Context.peek_at_overrun(context, 0.25) and return "(#{overrun})"

      # A full queue would make even the enqueuing wait.
      context.queue.finish(timeout: 0.25)
      values = Scope.around(read_async(size: count)) { |read| read.wait(timeout: 0.25).to_a }
      "[#{[*values.map { |value| shown(value) }, *("..." if size > count)].join(", ")}]"
    rescue TimeoutError, ArgumentError
      "(busy)"
    rescue BoundsError => e
      "(#{e.message.lines.first.strip})"
    end

    # A float shows the digits that it has, not those of the double that holds it.
    def shown(value)
      return "[#{value.map { |lane| shown(lane) }.join(", ")}]" if value.is_a?(Array)

      (value.is_a?(Float) && value.finite? && @element.scalar != :double ? format("%.7g", value).to_f : value).inspect
    end
  end
end
