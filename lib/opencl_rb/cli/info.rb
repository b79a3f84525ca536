# frozen_string_literal: true

module OpenCL
  module CLI
    # +opencl_rb info+
    class InfoCommand < Command
      private

      def options(parser) = parser.on("--all", "Show every query of every device")

      def run
        devices = OpenCL.devices
        default = OpenCL.device
        OpenCL.platforms.each do |platform|
          puts "#{platform.name} (#{platform.version})"
          own = Loader.devices_of(platform)
          puts "  no device" if own.empty?
          own.each { |device| show(device, devices.index(device), device == default) }
        end
        0
      end

      def show(device, index, is_default)
        memory = Native.bytes_in_words(device.global_mem_size)
        puts "  #{index}: #{device.name}#{" (default)" if is_default}",
             "     #{device.type}, #{device.max_compute_units} units, #{memory}, " \
             "#{device.opencl_c_version}, driver #{device.driver_version}",
             "     supports: #{Native::Device::FEATURES.select { |feature| device.supports?(feature) }.join(", ")}"
        device.info.each { |name, value| puts "     #{name}: #{value.inspect}" } if @settings[:all]
      end
    end
  end
end
