# frozen_string_literal: true

module OpenCL
  # A first-in, first-out channel between kernels. The host cannot read it.
  # @see Context#pipe
  class Pipe < Resource
    Factory.offer(method(:new))

    # @return [Symbol, StructType] a packet's type
    attr_reader :type
    # @return [Integer] in packets
    attr_reader :capacity

    def initialize(context, native, type, capacity)
      super(context, native)
      @type = type
      @capacity = capacity
    end

    private

    def summary = "#{type}, #{capacity} packets"
  end
end
