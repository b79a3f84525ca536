# frozen_string_literal: true

module OpenCL
  class Context < Resource
    NEW_BUFFER = Factory.constructor(Buffer)
    HOST_ACCESS = %i[read_write read_only write_only none].to_h { |access| [access, access] }.freeze
    private_constant :NEW_BUFFER, :HOST_ACCESS

    # Makes a buffer from +data+, from +bytes:+, or of a +size:+. With a block, releases it at the end.
    # @param type [Symbol, StructType] an OpenCL C type such as +:float+ or +:uchar4+, or +:void+
    # @param data [Array, Range, String, IO, IO::Buffer, Numo::NArray] or any MemoryView exporter
    # @param fill [Object, nil] the first contents with +size:+; nil leaves them undefined
    # @param access [Symbol] what kernels may do: +:read_write+, +:read_only+ or +:write_only+
    # @param host_access [Symbol] the same for the host, or +:none+
    # @param pooled [Boolean] take the memory from the context's pool, and give it back there
    # @raise [AllocationError] if there is no room, even after a collection
    # @return [Buffer]
    def buffer(type, data = nil, size: nil, bytes: nil, fill: 0, access: :read_write, host_access: :read_write,
               pooled: false, **unknown, &block)
      Check.no_keywords(unknown, self, :buffer)
      Check.choice(host_access, HOST_ACCESS, "host_access:")
      Scope.around(new_buffer(type, [data, bytes, size, fill], access, host_access, (:pooled if pooled)), &block)
    end

    # The quickest way to scratch memory: <tt>buffer(type, size:, fill: nil, pooled: true)</tt>.
    # @return [Buffer]
    def pooled_buffer(type, size)
      element = ElementType.for(type)
      memory = Native::Memory.recycled(@native, element, size)
      return buffer(type, size:, fill: nil, pooled: true) unless memory

      NEW_BUFFER.call(@context, memory, element, :read_write, nil, size)
    end

    # A {#buffer} in shared virtual memory, whose addresses are the same on the host and the device.
    # @param fine [Boolean] fine-grained sharing
    # @return [Buffer]
    def svm(type, data = nil, size: nil, bytes: nil, fill: 0, fine: false, **unknown, &block)
      Check.no_keywords(unknown, self, :svm)
      grain = fine ? :fine : :coarse
      Scope.around(new_buffer(type, [data, bytes, size, fill], :read_write, :read_write, grain), &block)
    end

    # Host memory that the device reads and writes at full speed: pass it to {Buffer#write}, or as +into:+.
    # @return [HostView]
    def pinned(type, data = nil, size: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :pinned)
      element = ElementType.for(type)
      mapping, count = Native::Mapping.pinned(@native, element, data, size)
      Scope.around(Factory.make(HostView, context, mapping, element, count, :pinned), &block)
    end

    # Makes an image, of zeros unless given pixels.
    # @param order [Symbol] such as +:rgba+ or +:r+
    # @param type [Symbol] such as +:unorm_int8+ or +:float+
    # @param size [Integer, Array<Integer>] one to three sides
    # @param layers [Integer] makes it an array of that many images
    # @param buffer [Buffer] memory to share, in place of the image's own
    # @return [Image]
    def image(order, type, data = nil, size:, bytes: nil, layers: nil, buffer: nil, access: :read_write, **unknown,
              &block)
      Check.no_keywords(unknown, self, :image)
      raise ArgumentError, "give data or bytes:, not both" if data && bytes

      data ||= bytes
      raise ArgumentError, "an image over a buffer takes its pixels from the buffer" if buffer && data

      image = Factory.make(Image, context, Native::Image.create(@native, [order, type], [size, layers, access], buffer))
      Scope.prepare(image) { data ? image.write(data) : Native::Image.clear(image, Route.for(self)) } unless buffer
      Scope.around(image, &block)
    end

    # @return [Array<Array(Symbol, Symbol)>] the channel orders and types that {#image} takes
    def image_formats(kind: :image2d, access: :read_write) = Native::Image.formats(@native, kind, access)

    # @param filter [Symbol] +:nearest+ or +:linear+
    # @param addressing [Symbol] +:clamp_to_edge+, +:clamp+, +:repeat+, +:mirrored_repeat+ or +:none+
    # @return [Sampler]
    def sampler(filter: :nearest, addressing: :clamp_to_edge, normalized: false, **unknown, &block)
      Check.no_keywords(unknown, self, :sampler)
      Native.require_feature(:images, devices)
      Scope.around(Factory.make(Sampler, original, filter, addressing, normalized), &block)
    end

    # @param capacity [Integer] in packets of +type+
    # @return [Pipe]
    def pipe(type, capacity:, &block)
      element = ElementType.for(type)
      native = Native::Memory.pipe(@native, element, capacity)
      Scope.around(Factory.make(Pipe, context, native, element.type, capacity), &block)
    end

    # @return [Hash{Symbol => Integer}] the bytes +:allocated+ in this context, and how many of those
    #   are +:pooled+ and idle
    def memory_usage = %i[allocated pooled].zip(@native.memory_stock).to_h

    # Gives the pool's idle memory back to the driver.
    # @return [self]
    def trim
      @native.trim_pool
      self
    end

    private

    def new_buffer(type, contents, access, host_access, kind)
      element = ElementType.for(type)
      # These are commands on the default queue.
      Recorder.refuse_if_recording if contents[2] ? contents[3] : kind == :pooled
      native = Native.new_buffer(@native, element, contents, access, kind)
      NEW_BUFFER.call(context, native, element, host_access, (kind unless kind == :pooled))
    end
  end
end
