# frozen_string_literal: true

module OpenCL
  # Launches, fills and copies that were checked once, and replay in one native call.
  # @see Context#record
  class Recording < Resource
    Factory.offer(method(:new))

    # @return [Integer] the number of steps
    attr_reader :size

    def initialize(context, native, size, participants)
      super(context, native)
      @size = size
      @participants = participants.map { |resource| resource.native } # rubocop:disable Style/SymbolProc -- it is protected
    end

    # Replays the steps, without waiting for them.
    # @return [nil]
    def call(after: nil) = replay(after, false)

    # @return [Event] one that ends with the last step
    def enqueue(after: nil) = Factory.make(Event, context, replay(after, true))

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
  end
end
