# frozen_string_literal: true

module OpenCL
  class Buffer < Resource
    # Blocks until the values are here.
    # @return [Array] numbers; Arrays for a vector type; Hashes for a struct
    def to_a(offset: 0, size: nil, queue: nil, after: nil, **unknown)
      Check.no_keywords(unknown, self, :to_a)
      Native::Buffer.read_values(self, host_route(:read, queue, after), *byte_span(offset, size))
    end

    # Its values, for Rails. Blocks.
    # @return [Array]
    def as_json(*) = to_a

    # @return [String] its values
    def to_json(...) = to_a.to_json(...)

    # Blocks until the bytes are here.
    # @param into [HostView, IO::Buffer, #write] pinned memory or an IO::Buffer to fill, or an IO to stream to
    # @return [String, Object] a new binary String, or +into+
    def read(offset: 0, size: nil, into: nil, queue: nil, after: nil, **unknown)
      Check.no_keywords(unknown, self, :read)
      return Native::Buffer.read(self, host_route(:read, queue, after), *byte_span(offset, size)) if into.nil?

      if into.is_a?(HostView)
        await(read_async(offset:, size:, into:, queue:, after:))
      else
        Native::Buffer.stream_to(self, host_route(:read, queue, after), into, *byte_span(offset, size))
      end
      into
    end

    # Blocks until the data is on the device. Values that do not fit the type change nothing.
    # @param data [Array, String, Range, IO, IO::Buffer, HostView, Numo::NArray] or any MemoryView exporter
    # @return [self]
    def write(data, offset: 0, queue: nil, after: nil, **unknown)
      Check.no_keywords(unknown, self, :write)
      return tap { await(write_async(data, offset:, queue:, after:)) } if data.is_a?(HostView)

      Native::Buffer.write(self, host_route(:write, queue, after), offset, data)
      self
    end

    # @param into [HostView] pinned memory to read into
    # @return [AsyncRead, Event] a plain Event with +into:+
    def read_async(offset: 0, size: nil, into: nil, queue: nil, after: nil, **unknown)
      Check.no_keywords(unknown, self, :read_async)
      route = host_route(:read, queue, after)
      return exchange(Check.instance(into, HostView, "into:"), route, byte_span(offset, size), false) if into

      Factory.make(AsyncRead, context, *Native::PendingRead.start(self, route, *byte_span(offset, size)), @element)
    end

    # The data is copied before this returns, unless it is pinned memory.
    # @return [Event]
    def write_async(data, offset: 0, queue: nil, after: nil, **unknown)
      Check.no_keywords(unknown, self, :write_async)
      route = host_route(:write, queue, after)
      return exchange(data, route, byte_span(offset, data.size), true) if data.is_a?(HostView)

      Factory.make(Event, context, Native::Buffer.write_async(self, route, offset, data))
    end

    # Lends the buffer's memory to the block. Commands cannot use the mapped range meanwhile.
    # @param mode [Symbol] +:read+, +:write+ or +:read_write+; the old contents show in each
    # @yieldparam view [HostView] released when the block ends
    # @return [Object] the block's value
    def mapped(mode = :read_write, offset: 0, size: nil, queue: nil, after: nil)
      writes = Check.choice(mode, { read: false, write: true, read_write: true }, "a mode")
      raise ArgumentError, "mapped needs a block" unless block_given?

      host_route(:read, nil, nil) if mode == :read_write
      route = host_route(writes ? :write : :read, queue, after)
      Native::Mapping.lend(self, route, *byte_span(offset, size), writes) do |mapping|
        yield Factory.make(HostView, context, mapping, @element, Check.span(offset, size, self.size), mode)
      end
    end

    # @return [Numo::NArray] a copy; vectors make a second dimension
    def to_numo
      room = @element.lanes == 3 ? 4 : @element.lanes
      array = Native.to_numo(@element.scalar || type, room == 1 ? [size] : [size, room], read)
      @element.lanes == 3 && !empty? ? array[true, 0..2].dup : array
    end

    private

    def host_route(direction, queue, after)
      unless host_access == :read_write || host_access == :"#{direction}_only"
        raise ArgumentError, "the host cannot #{direction} a buffer made with host_access: #{host_access.inspect}"
      end

      Route.for(context, queue, after)
    end

    def await(event) = Scope.around(event) { event.wait }

    def exchange(view, route, (offset, length), to_buffer)
      unless view.pinned?
        raise ArgumentError, "only pinned memory takes part in transfers; use the view's own read and write"
      end

      require_same_type(view)
      Factory.make(Event, context, Native::Mapping.transfer(view, route, self, offset, length, to_buffer))
    end
  end
end
