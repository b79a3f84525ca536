# frozen_string_literal: true

module OpenCL
  # A read under way: an {Event} with a result.
  class AsyncRead < Event
    Factory.offer(method(:new))

    def initialize(context, native, pending, element)
      super(context, native)
      @pending = pending
      @element = element
    end

    # Waits for the read.
    # @return [String] the bytes, as {Buffer#read} gives them
    def value(timeout: nil)
      pending = @pending
      wait(timeout:)
      pending.value
    end

    # Waits for the read.
    # @return [Array] the values, as {Buffer#to_a} gives them
    def to_a = @element.unpack(value)

    def release
      super
      @pending = nil unless frozen?
      nil
    end
  end
end
