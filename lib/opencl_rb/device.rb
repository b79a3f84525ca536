# frozen_string_literal: true

module OpenCL
  # A CPU, GPU or accelerator. It has a reader for each key of {#info}: OpenCL's own query names,
  # without +CL_DEVICE_+.
  class Device
    include Wrapper
    Factory.offer(method(:new))
    Queries.define(self, Native::Device::QUERIES)

    # @return [Platform]
    attr_reader :platform
    # @return [Device, nil] the device that this one is a part of
    attr_reader :parent_device

    # Wraps another library's +cl_device_id+, and retains it.
    # @return [Device]
    def self.from_raw_handle(address)
      known = OpenCL.devices.find { |device| device.raw_handle == address }
      return known if known

      native = Native::Device.import(Check.positive(address, "a handle"))
      platform = OpenCL.platforms.find { |candidate| candidate.raw_handle == native.platform.address }
      parent = native.parent_address
      new(native, platform || Factory.make(Platform, native.platform), parent && from_raw_handle(parent))
    end

    def initialize(native, platform, parent_device = nil)
      @native = native
      @platform = platform
      @parent_device = parent_device
      @answers = {}
    end

    # @return [Hash{Symbol => Object}] every query; nil where the driver has no answer
    def info
      [*Native::Device::QUERIES.map(&:first), :type, :platform, :parent_device, :reference_count]
        .to_h { |name| [name, public_send(name)] }
    end

    # @return [Symbol] +:cpu+, +:gpu+, +:accelerator+ or +:custom+; the first, for a simulator of all
    def type = types.first || :custom

    # @return [Integer, nil] the driver's present count
    def reference_count = @native.reference_count

    def cpu? = type == :cpu

    def gpu? = type == :gpu

    # @param feature [Symbol, String] a feature such as +:svm+ (see docs/devices.md), or an extension's name
    def supports?(feature)
      feature.to_s.start_with?("cl_") ? extensions.include?(feature.to_s) : @native.supports(feature)
    end

    # Splits the device. Give one keyword.
    # @param equally [Integer] compute units in each part
    # @param counts [Array<Integer>] compute units, part by part
    # @param affinity [Symbol] such as +:numa+ or +:l2_cache+
    # @return [Array<Device>]
    def partition(equally: nil, counts: nil, affinity: nil)
      @native.partition(equally, counts, affinity).map { |part| Factory.make(Device, part, platform, self) }
    end

    # @return [Array(Integer, Integer)] the device's clock and the host's at one moment, in nanoseconds
    def clocks = @native.clocks

    def inspect
      "#<#{self.class} #{name.inspect} #{type}, #{max_compute_units} units, #{Native.bytes_in_words(global_mem_size)}>"
    rescue Error
      "#<#{self.class}>"
    end
  end
end
