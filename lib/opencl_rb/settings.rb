# frozen_string_literal: true

module OpenCL
  # The gem's environment variables. See docs/settings.md.
  module Settings
    class << self
      def library = text("OPENCL_RB_LIBRARY")

      def device = text("OPENCL_RB_DEVICE")

      def debug? = text("OPENCL_RB_DEBUG") == "1"

      # @return [Boolean, nil]
      def checked
        value = text("OPENCL_RB_CHECKED") or return
        { "1" => true, "0" => false }.fetch(value) { raise ArgumentError, "OPENCL_RB_CHECKED=#{value} must be 1 or 0" }
      end

      def isolate? = text("OPENCL_RB_ISOLATE") != "0"

      def helper_idle_seconds = number("OPENCL_RB_HELPER_IDLE", 30)

      def cache_limit = (number("OPENCL_RB_CACHE_LIMIT", 256) * (1 << 20)).to_i

      def kernel_cache_limit = (number("OPENCL_RB_KERNEL_CACHE_LIMIT", 256) * (1 << 20)).to_i.clamp(..(2**62))

      def cache_folder = Source.absolute(text("OPENCL_RB_CACHE_DIR") || File.join(user_cache_folder, "opencl_rb"))

      def user_cache_folder = text("XDG_CACHE_HOME") || File.join(home, ".cache")

      def text(name) = ENV.fetch(name, "").then { |value| value unless value.empty? }

      private

      def home
        Dir.home
      rescue ArgumentError
        "/nonexistent"
      end

      def number(name, default)
        value = text(name) or return default
        number = Float(value, exception: false)
        return number if (0...Float::INFINITY).cover?(number)

        raise ArgumentError, "#{name}=#{value} must be a number, zero or more"
      end
    end
  end
  private_constant :Settings
end
