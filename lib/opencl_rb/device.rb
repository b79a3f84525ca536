# frozen_string_literal: true

require_relative "device/queries"

module OpenCL
  # A CPU, GPU or accelerator. It has a reader for each key of {#info}: OpenCL's own query names,
  # without +CL_DEVICE_+.
  class Device
    include Wrapper
    Factory.offer(method(:new))
    Queries.define(self, QUERIES)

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
      parent = Queries.number(native.info(0x1042))
      platform = OpenCL.platforms.find { |candidate| candidate.raw_handle == native.platform.address }
      new(native, platform || Factory.make(Platform, native.platform), parent.zero? ? nil : from_raw_handle(parent))
    end

    def initialize(native, platform, parent_device = nil)
      @native = native
      @platform = platform
      @parent_device = parent_device
      @answers = {}
    end

    # @return [Hash{Symbol => Object}] every query; nil where the driver has no answer
    def info
      QUERIES.to_h { |name, _| [name, public_send(name)] }.merge(type:, platform:, parent_device:, reference_count:)
    end

    # @return [Symbol] +:cpu+, +:gpu+, +:accelerator+ or +:custom+; the first, for a simulator of all
    def type = types.first || :custom

    # @return [Integer, nil] the driver's present count
    def reference_count = Queries.answer(:number) { @native.info(0x1047) }

    def cpu? = type == :cpu

    def gpu? = type == :gpu

    # @param feature [Symbol, String] a feature such as +:svm+ (see docs/devices.md), or an extension's name
    def supports?(feature)
      return extensions.include?(feature.to_s) if feature.to_s.start_with?("cl_")

      Check.choice(feature, Features::TESTS, "a feature").call(self) ? true : false
    end

    # Splits the device. Give one keyword.
    # @param equally [Integer] compute units in each part
    # @param counts [Array<Integer>] compute units, part by part
    # @param affinity [Symbol] such as +:numa+ or +:l2_cache+
    # @return [Array<Device>]
    def partition(equally: nil, counts: nil, affinity: nil)
      raise ArgumentError, "give one of equally:, counts: and affinity:" unless [equally, counts, affinity].one?

      Features.require(:partitioning, [self])
      way, values = if affinity
                      domain(affinity)
                    else
                      [equally ? :equally : :by_counts, units(counts || [equally])]
                    end
      raise UnsupportedError, "#{name} cannot be partitioned #{way}" unless partition_properties.include?(way)

      @native.partition([PARTITIONS[way], *values]).map { |part| Factory.make(Device, part, platform, self) }
    end

    # @return [Array(Integer, Integer)] the device's clock and the host's at one moment, in nanoseconds
    def clocks
      Features.require(:timers, [self])
      @native.clocks
    end

    def inspect
      "#<#{self.class} #{name.inspect} #{type}, #{max_compute_units} units, #{Units.bytes(global_mem_size)}>"
    rescue Error
      "#<#{self.class}>"
    end

    private

    def units(counts)
      total = Check.instance(counts, Array, "counts:").sum { |count| Check.positive(count, "a count of compute units") }
      return counts if total.between?(1, max_compute_units)

      raise ArgumentError, "asked for #{total} compute units, but #{name} has #{max_compute_units}"
    end

    def domain(affinity)
      [:by_affinity_domain, [1 << Check.choice(affinity, AFFINITY_DOMAINS.each_with_index.to_h, "affinity:")]]
    end
  end
end
