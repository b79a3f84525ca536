# frozen_string_literal: true

module OpenCL
  # A line of commands to one device. Pass it as +queue:+.
  class CommandQueue < Resource
    Factory.offer(method(:new))

    # @return [Device]
    attr_reader :device

    # Wraps another library's +cl_command_queue+, and retains it.
    def self.from_raw_handle(address, context: OpenCL.context)
      new(Route.context(context), Native::Queue.import(context, Check.positive(address, "a handle")))
    end

    def initialize(context, native)
      super
      index, @properties = native.settings
      @device = context.devices[index]
    end

    def out_of_order? = @properties[0] == 1

    def profiling? = @properties[1] == 1

    # Sends the commands so far on their way, without waiting.
    # @return [self]
    def flush
      @native.flush
      self
    end

    # Waits for every command so far, as {Event#wait} does.
    # @return [self]
    def finish(timeout: nil, **unknown)
      Check.no_keywords(unknown, self, :finish)
      @native.finish(Check.timeout(timeout))
      self
    end

    # @return [Event] one that ends with +after+, or with all commands so far
    def marker(after: nil) = Factory.make(Event, context, Native::Queue.marker(Route.for(context, self, after)))

    # A {#marker} that also holds back all later commands.
    # @return [Event]
    def barrier(after: nil) = Factory.make(Event, context, Native::Queue.barrier(Route.for(context, self, after)))

    # @return [Integer] the +cl_command_queue+, lent
    def raw_handle = @native.export

    private

    def summary
      [device.name.inspect, ("out of order" if out_of_order?), ("profiling" if profiling?)].compact.join(", ")
    end
  end
end
