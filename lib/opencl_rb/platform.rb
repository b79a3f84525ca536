# frozen_string_literal: true

module OpenCL
  # One installed driver. It has a reader for each key of {#info}.
  class Platform
    include Wrapper
    Factory.offer(method(:new))
    QUERIES = {
      profile: [0x0900, :text], version: [0x0901, :text], name: [0x0902, :text], vendor: [0x0903, :text],
      extensions: [0x0904, :words], host_timer_resolution: [0x0905, :number], numeric_version: [0x0906, :version],
      extensions_with_version: [0x0907, :named_versions]
    }.freeze
    private_constant :QUERIES
    Queries.define(self, QUERIES)

    def initialize(native)
      @native = native
      @answers = {}
      @devices = Once.new
    end

    # @return [Hash{Symbol => Object}] every query; nil where the driver has no answer
    def info = QUERIES.to_h { |name, _| [name, public_send(name)] }

    # @return [Array<Device>]
    def devices = @devices.fetch { @native.devices.map { |device| Factory.make(Device, device, self) }.freeze }

    def inspect
      "#<#{self.class} #{name.inspect} #{version[/\AOpenCL \S+/]}>"
    rescue Error
      "#<#{self.class}>"
    end
  end
end
