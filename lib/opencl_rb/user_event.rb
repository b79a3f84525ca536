# frozen_string_literal: true

module OpenCL
  # An event that Ruby ends, to hold commands back through +after:+.
  # Released or collected before it ends, it fails.
  class UserEvent < Event
    def initialize(context, native, gate)
      super(context, native)
      @gate = gate
    end

    # @return [self]
    def complete
      @gate.end(0)
      self
    end

    # Fails this event and the commands that wait for it. On PoCL they run all the same.
    # @param code [Integer] a negative status
    # @return [self]
    def fail(code = -14)
      unless Check.instance(code, Integer, "code").negative?
        raise ArgumentError, "a failure's code must be negative, not #{code}"
      end

      @gate.end(code)
      self
    end

    # Fails it, if it has not ended.
    def release
      @gate.release
      super
    end
  end
end
