# frozen_string_literal: true

module OpenCL
  # Launches, fills and copies that were checked once, and replay in one native call.
  # @see Context#record
  class Recording < Resource
    using Internals

    # @return [Integer] the number of steps
    attr_reader :size

    def initialize(context, native, size, participants)
      super(context, native)
      @size = size
      @participants = participants
    end

    # Replays the steps, without waiting for them.
    # @return [nil]
    def call(after: nil) = replay(after, false)

    # @return [Event] one that ends with the last step
    def enqueue(after: nil) = Event.wrap(context, replay(after, true))

    # Whether the driver replays it, by +cl_khr_command_buffer+.
    def command_buffer? = @native.has_command_buffer

    undef_method :raw_handle

    private

    def replay(after, wants_event)
      Recorder.refuse_if_recording
      @participants.each(&:ensure_live)
      @native.replay(after && Route.events(after), wants_event)
    end

    def summary = "#{size} steps"

    def same_handle?(other) = @native.identity == other.identity
  end

  # Collects the steps of a +record+ block, for the thread that runs it.
  class Recorder
    using Internals

    class << self
      def current = Thread.current.thread_variable_get(:opencl_rb_recorder)

      def refuse_if_recording
        return unless current

        raise ArgumentError, "a recording holds only Kernel#call, Buffer#fill and Buffer#copy_to; " \
                             "do everything else outside the block"
      end

      def record(context, &)
        refuse_if_recording
        new(context).record(&)
      end
    end

    def initialize(context)
      @context = context
      @steps = []
      @participants = []
    end

    def record
      Native.count_recorder(true)
      Thread.current.thread_variable_set(:opencl_rb_recorder, self)
      yield
      native = Native::Recording.create(@context.queue.native, @steps)
      Recording.wrap(@context, native, @steps.size, @participants.uniq.map(&:native))
    ensure
      Thread.current.thread_variable_set(:opencl_rb_recorder, nil)
      Native.count_recorder(false)
    end

    # @yield [queue] the native queue; gives the native step
    def add(owner, arguments, keywords)
      raise ArgumentError, "this recording belongs to another context" unless owner.context.equal?(@context)
      if keywords.any? { |_, value| value }
        raise ArgumentError, "a recorded step takes no #{keywords.find { |_, value| value }.first}:"
      end

      @steps << yield(@context.queue.native)
      @participants.push(owner, *arguments.grep(Resource))
      nil
    end
  end
  private_constant :Recorder
end
