# frozen_string_literal: true

module OpenCL
  # One installed driver. It has a reader for each key of {#info}.
  class Platform
    include Wrapper
    Factory.offer(method(:new))
    Queries.define(self, Native::Platform::QUERIES)

    def initialize(native)
      @native = native
      @answers = {}
      @devices = Once.new
    end

    # @return [Hash{Symbol => Object}] every query; nil where the driver has no answer
    def info = Native::Platform::QUERIES.to_h { |name, _| [name, public_send(name)] }

    # @return [Array<Device>]
    def devices = @devices.fetch { @native.devices.map { |device| Factory.make(Device, device, self) }.freeze }

    def inspect
      "#<#{self.class} #{name.inspect} #{version[/\AOpenCL \S+/]}>"
    rescue Error
      "#<#{self.class}>"
    end
  end
end
