# frozen_string_literal: true

module OpenCL
  # Makes a buffer and gives it its first contents.
  class BufferMaker
    HOST_ACCESS = %i[read_write read_only write_only none].to_h { |access| [access, access] }.freeze
    FINE_GRAIN = 1 << 10
    # Pooled memory up to this size is left to its first use to commit, which spares the device a command.
    SMALL = 64 << 10

    # @param svm [Symbol, nil] +:coarse+ or +:fine+
    def initialize(context, type, access: :read_write, host_access: :read_write, svm: nil, pooled: false)
      @context = context
      @element = ElementType.for(type)
      @flags = Allocator.flags(access) | (svm == :fine ? FINE_GRAIN : 0)
      @host_access = Check.choice(host_access, HOST_ACCESS, "host_access:")
      @svm = svm
      @is_pooled = pooled
      raise ArgumentError, "a pooled buffer has access: :read_write" if pooled && access != :read_write
    end

    def make(data, bytes, size, fill)
      raise ArgumentError, "give one of data, bytes: and size:" unless [data, bytes, size].compact.size == 1
      raise TypeError, "bytes: must be a String or an IO, not an Array" if bytes.is_a?(Array)
      return sized(size, fill) if size
      raise ArgumentError, "fill: goes with size:, not with data" unless fill.equal?(0)

      source = HostData.for(data.nil? ? bytes : data, @element)
      source.size ? loaded(source) : streamed(source)
    end

    private

    def sized(size, fill)
      bytes = @element.bytes_for(size)
      return wrap(allocate(bytes)) if fill.nil?

      @element.pattern(fill)
      Recorder.refuse_if_recording
      Scope.prepare(wrap(allocate(bytes))) { |buffer| buffer.fill(fill) }
    end

    # New memory has no commands to wait for, so its data need not stand behind the queue's.
    def loaded(source)
      Scope.prepare(wrap(allocate(@element.bytes_for(source.size), commit: false))) do |buffer|
        on_side_queue do |route|
          source.each_piece do |piece, at|
            Allocator.retrying(@context) { Native::Buffer.public_send(source.writer, buffer, route, at, piece) }
          end
        end
      end
    end

    def on_side_queue(&) = @is_pooled ? yield(Route.for(@context)) : Scope.around(Native::Queue.side(@context.queue), &)

    def streamed(source)
      parts = []
      source.each_piece { |piece, at| parts << [@context.buffer(:void, bytes: piece), at] }
      Scope.prepare(sized(@element.count_in(parts.sum { |part, _| part.size }), nil)) do |buffer|
        parts.each { |part, at| part.copy_to(buffer.as(:void), to: at) }
      end
    ensure
      parts.each { |part, _| part.release }
    end

    def wrap(native) = Factory.make(Buffer, @context, native, @element, @host_access, @svm)

    def allocate(bytes, commit: !@is_pooled || bytes > SMALL)
      # No collection would help.
      Native::Context.require_allowed(@context, bytes)
      recycled = Native::Memory.recycled(@context, @element.native, bytes) if @is_pooled
      recycled || Allocator.retrying(@context) do
        Scope.prepare(new_memory(bytes)) { |memory| Native::Buffer.commit(memory, @context.queue) if commit }
      end
    end

    def new_memory(bytes)
      return Native::Memory.pooled(@context, @element.native, bytes) if @is_pooled

      Native::Memory.public_send(@svm ? :svm : :buffer, @context, @element.native, bytes, @flags)
    end
  end
  private_constant :BufferMaker
end
