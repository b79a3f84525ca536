# frozen_string_literal: true

require "rspec/core"
require_relative "../opencl_rb"
require_relative "rspec/match_values"
require_relative "rspec/compile"
require_relative "rspec/leaks"

module OpenCL
  # Matchers and helpers for testing kernels. See docs/rspec.md.
  module RSpec
    # Available in examples.
    module Helpers
      # Compares a buffer, an array or an Array with +expected+, element by element.
      # @return [MatchValues]
      def match_values(expected) = MatchValues.new(expected)

      # Passes for a source String, or a Pathname, that builds. Takes the keywords of {Context#build}.
      # @return [Compile]
      def compile(**keywords) = Compile.new(keywords)

      # Passes for a block that releases every buffer, image, program and queue that it makes.
      # @return [ReleaseHandles]
      def release_all_handles = ReleaseHandles.new

      # Skips the example unless the default context's device has each feature.
      def skip_unless_supported(*features)
        device = OpenCL.context.device
        lacking = features.flatten.reject { |feature| device.supports?(feature) }
        skip "#{device.name} does not support #{lacking.join(", ")}" if lacking.any?
      end
    end

    # Available in example groups.
    module GroupHelpers
      # Runs the group once for each device, with a context on it as the default.
      # @yieldparam device [Device]
      def on_each_device(devices = OpenCL.devices, &)
        raise NoDeviceError, "on_each_device has no device to run on" if devices.empty?

        devices.each do |device|
          context("on #{device.name}", opencl_device: device) do
            use_default_context_on(device)
            define_method(:device) { device }
            module_exec(device, &)
          end
        end
      end

      private

      def use_default_context_on(device)
        previous = own = nil
        before(:context) do
          previous = DefaultContext.latest
          OpenCL.context = own = Context.new(device)
        end
        after(:context) do
          own&.release
          OpenCL.context = previous
        end
      end
    end

    Native.check_all_by_default(true)

    ::RSpec.configure do |config|
      config.include Helpers
      config.extend GroupHelpers
      config.before(:example, :requires) { |example| skip_unless_supported(example.metadata[:requires]) }
      # Or an overrun that an example never waits for would fail a later one.
      config.after(:example) do
        context = DefaultContext.latest
        Native::Context.raise_overrun(context) unless context.nil? || context.released?
      end
      config.around(:example, :check_leaks) { |example| expect { example.run }.to release_all_handles }
    end
  end
end
