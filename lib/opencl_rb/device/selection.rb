# frozen_string_literal: true

module OpenCL
  # Picks a device by kind, name or index.
  module DeviceSelection
    KINDS = { gpu: 3, accelerator: 2, cpu: 1, custom: 0 }.freeze

    class << self
      def find(wanted)
        return wanted if wanted.is_a?(Device)

        setting = Settings.device if wanted.nil?
        wanted = parse(setting) if setting
        devices = OpenCL.devices
        matching(devices, wanted).select(&:available).max_by { |device| merit(device) } ||
          raise(NoDeviceError, complaint(devices, wanted, setting))
      end

      private

      def parse(setting)
        return Integer(setting, 10) if setting.match?(/\A\d+\z/)

        KINDS.key?(setting.downcase.to_sym) ? setting.downcase.to_sym : setting
      end

      def matching(devices, wanted)
        case wanted
        when nil then devices
        when Integer then devices.select.with_index { |_, index| index == wanted }
        when Symbol
          Check.choice(wanted, KINDS, "a kind of device") && devices.select { |it| it.types.include?(wanted) }
        when String then matching(devices, /#{Regexp.escape(Check.string(wanted, "a name").scrub)}/i)
        when Regexp then devices.select { |device| wanted.match?(device.name) || wanted.match?(device.platform.name) }
        else raise TypeError, "a device is chosen by Symbol, String, Regexp or index, not #{Check.describe(wanted)}"
        end
      end

      # One that is too old last, then a simulator; a card with memory of its own before one that shares the CPU's.
      def merit(device)
        [Features.recent_enough?(device) ? 1 : 0, device.types.size > 1 ? -1 : KINDS[device.type],
         device.host_unified_memory ? 0 : 1, device.max_compute_units * device.max_clock_frequency]
      end

      def complaint(devices, wanted, setting)
        request = setting ? "OPENCL_RB_DEVICE=#{setting}" : wanted&.inspect
        found = devices.map { |device| "#{device.name} (#{device.type})" }
        "no OpenCL device #{request ? "matches #{request}" : "was found"}" \
          "#{"; there is #{found.join(", ")}" if found.any?}\n#{Loader.diagnosis}"
      end
    end
  end
  private_constant :DeviceSelection
end
