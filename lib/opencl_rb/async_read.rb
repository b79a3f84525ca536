# frozen_string_literal: true

module OpenCL
  # A read under way: an {Event} with a result.
  class AsyncRead < Event
    def initialize(context, native, pending, element)
      super(context, native)
      @pending = pending
      @element = element
      @taking = Mutex.new
    end

    # Waits for the read.
    # @return [String] the bytes, as {Buffer#read} gives them
    def value(timeout: nil)
      wait(timeout:)
      @value || @taking.synchronize { @value ||= @pending.take }
    end

    # Waits for the read.
    # @return [Array] the values, as {Buffer#to_a} gives them
    def to_a = @element.unpack(value)

    def release
      @value = nil
      super
    end
  end
end
