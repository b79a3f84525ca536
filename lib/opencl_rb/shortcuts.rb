# frozen_string_literal: true

module OpenCL
  class << self
    include SourceBuilds

    # Whether there is a device to run on. Never raises, and loads no driver, so the process may still fork.
    def available? = Loader.any_device?

    # @raise [UnavailableError] if there is none, with the reason
    # @return [Array<Platform>]
    def platforms = Loader.platforms

    # @return [Array<Device>] every device of every platform that works
    def devices = platforms.flat_map { |platform| Loader.devices_of(platform) }

    # @param wanted [Symbol, String, Regexp, Integer, nil] a kind, a part of the device's or platform's
    #   name, or an index into {devices}; by default +OPENCL_RB_DEVICE+
    # @raise [NoDeviceError]
    # @return [Device] the best that matches; a GPU before a CPU
    def device(wanted = nil) = wanted.is_a?(Device) ? wanted : Native.select_device(wanted, devices)

    # @return [Context] the default, made on first use and again after its release
    def context = DefaultContext.live

    # @param context [Context, nil] the new default
    def context=(context)
      DefaultContext.latest = context && Check.instance(context, Context, "the default context")
    end

    # Each of these is the default {Context}'s method of the same name.
    %i[array buffer build_binary build_spirv built_in_kernels command_queue compile finish image
       image_formats link load_program pinned pipe pooled_buffer queue record sampler svm user_event].each do |name|
      class_eval "def #{name}(...) = context.#{name}(...)", __FILE__, __LINE__ # def buffer(...) = context.buffer(...)
    end

    # Whether this fiber is inside a +record+ block.
    def recording? = !Recorder.current.nil?

    # Waits for all the events, within one +timeout+.
    # @return [Array<Event>]
    def wait(*events, timeout: nil)
      now = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }
      deadline = timeout && (now.call + Check.timeout(timeout))
      events = Check.list(events, "the list of events")
                    .each { |event| Check.instance(event, Event, "each event").status }
      events.each { |event| event.wait(timeout: deadline && [deadline - now.call, 0].max) }
    rescue TimeoutError
      raise TimeoutError, "#{events.count { |event| !event.complete? }} of #{events.size} events still unfinished " \
                          "after #{timeout} s"
    end

    # A value of a stated type, for a parameter whose type the driver does not tell.
    # @return [Literal]
    def scalar(type, value)
      element = ElementType.for(type)
      Factory.make(Literal, Native::Literal.value(element, element.pack_one(value)), element.type,
                   "OpenCL.scalar(#{type.inspect}, #{value.inspect})")
    end

    # Room for +count+ elements in each work-group, for a +local+ parameter.
    # @return [Literal]
    def local(type, count)
      element = ElementType.for(type)
      Factory.make(Literal, Native::Literal.local(element, element.bytes_for(count)), element.type,
                   "OpenCL.local(#{type.inspect}, #{count})")
    end

    # @example
    #   OpenCL.struct("Body", tag: :char, at: :float3, trail: [:float, 8])
    # @param fields [Hash] each field's type: a Symbol, a {StructType}, or <tt>[type, length, ...]</tt>
    # @return [StructType]
    def struct(name, fields) = Factory.make(StructType, ElementType.declare(name, fields))

    # Times every kernel and transfer in the block, on every queue.
    # @return [Profile]
    def profile
      raise ArgumentError, "profile needs a block" unless block_given?

      Native::Trace.during do |trace|
        value = yield
        Factory.make(Profile, trace.spans, value)
      end
    end

    private

    def context_to_build_in = context.context
  end
end
