# frozen_string_literal: true

module OpenCL
  # An event that Ruby ends, to hold commands back through +after:+.
  # Released or collected before it ends, it fails.
  class UserEvent < Event
    Factory.offer(method(:new))

    def initialize(context, native, control)
      super(context, native)
      @control = control
    end

    # @return [self]
    def complete
      @control.end(0)
      self
    end

    # Fails this event and the commands that wait for it. On PoCL they run all the same.
    # @param code [Integer] a negative status
    # @return [self]
    def fail(code = -14)
      unless Check.instance(code, Integer, "code").negative?
        raise ArgumentError, "a failure's code must be negative, not #{code}"
      end

      @control.end(code)
      self
    end

    # Fails it, if it has not ended.
    def release
      @control.release
      super
    end

    private

    def initialize_copy(original)
      super
      @control = @control.share
    end
  end
end
