# frozen_string_literal: true

require_relative "isolation/channel"
require_relative "isolation/helper"
require_relative "isolation/launch"

module OpenCL
  # Runs what may crash in helper processes.
  module Isolation
    LOOK_TIMEOUT = 30
    MOST_IDLE_HELPERS = 2

    # What a loader or a driver showed when a helper opened it. +platforms+ maps names to device names.
    Sight = Struct.new(:path, :platforms, :has_device, :error, :crash, keyword_init: true) do
      def usable? = !platforms.nil? && platforms.any?

      def verdict
        return crash || "cannot be loaded (#{error})" unless platforms
        return "sees no platform" if platforms.empty?

        seen = platforms.map { |name, devices| "#{name} (#{devices.empty? ? "no device" : devices.join(", ")})" }
        "sees #{seen.join("; ")}"
      end
    end

    @idle = []

    class << self
      # @raise [Death, Compiler::Failure, TimeoutError]
      # @return [Hash, nil] the build's report; nil if no helper can be started
      def build(context, recipe, binaries:, timeout:)
        roots = context.devices.map { |device| root_of(device) }
        narrowed = narrow(recipe, roots.uniq.map { |root| roots.index(root) })
        request = { **where(roots.uniq), recipe: narrowed.to_data, binaries: }
        # Loading a damaged binary may leave a helper unsound without killing it.
        reply = ask(:build, request, timeout:, keep: recipe.kind != "binary") or return
        report = reply.fetch(:report)
        report.merge("binaries" => report["binaries"]&.values_at(*roots.map { |root| roots.uniq.index(root) }))
      end

      # Runs one work-item of a kernel that takes two +ulong+s.
      # @raise [Death, Compiler::Failure]
      # @return [Integer, nil] the first; nil if no helper can be started
      def answer(context, recipe, name)
        request = { **where([root_of(context.device)]), recipe: recipe.to_data, name: }
        ask(:answer, request, timeout: nil, keep: true)&.fetch(:answer)
      end

      # Builds and runs a kernel that no cache has seen, with these variables.
      # @raise [Death, Compiler::Failure, Error] if it does not give the right value
      # @return [Boolean] false if no helper can be started
      def run_any_kernel(place, variables, timeout)
        environment = (Loader.environment || ENV.to_h).merge(variables).compact
        !ask(:run_any_kernel, place, timeout:, keep: true, environment:).nil?
      end

      # @param keep [Boolean] keep the helper for builds, if the loader is usable
      # @return [Sight, nil] nil if no helper can be started
      def look(library, overrides: {}, keep: false)
        sight(:look, library, ENV.to_h.merge(overrides).compact) { |sight| keep && sight.usable? }
      end

      def try_driver(library) = sight(:try_driver, library, ENV.to_h) { false }

      # How a helper finds the same devices.
      def where(roots)
        { library: Loader.library,
          devices: roots.map { |device| [device.platform.name, device.platform.devices.index(device), device.name] } }
      end

      def root_of(device) = device.parent_device ? root_of(device.parent_device) : device

      def narrow(recipe, indices)
        recipe.kind == "binary" ? recipe.with(code: recipe.code.values_at(*indices)) : recipe
      end

      # @yieldparam output [String] what the helper printed
      def ask(operation, request, timeout:, keep:, environment: Loader.environment)
        is_usual = environment == Loader.environment
        helper = (take_idle if is_usual) || start(environment) or return
        reply = helper.request(operation, request, timeout)
        raise Error, "the helper process failed: #{reply[:error]}" if reply[:error]

        yield helper.output if block_given?
        Thread.handle_interrupt(Object => :never) { helper = nil if keep && is_usual && park(helper) }
        reply[:failure] ? raise(Compiler::Failure.new(*reply[:failure])) : reply
      rescue Retired
        helper.stop
        retry
      ensure
        helper&.stop
      end

      private

      def park(helper) = @idle.size < MOST_IDLE_HELPERS && @idle.push(helper)

      def take_idle
        helper = @idle.pop
        helper.nil? || helper.ours? ? helper : take_idle
      end

      def start(environment)
        # Or a shortage that will pass would cost this build its trial.
        Native.require_spare_descriptors(Helper::DESCRIPTORS)
        Helper.new(environment)
      rescue CannotStart => e
        unless @has_warned
          warn "opencl_rb: cannot start a helper process (#{e.message}); a driver's crash will end this process"
        end
        @has_warned = true
        nil
      end

      def sight(operation, library, environment)
        helper = start(environment) or return
        Sight.new(**helper.request(operation, { library: }, LOOK_TIMEOUT)).tap do |sight|
          helper = nil if yield(sight) && park(helper)
        end
      rescue Death => e
        Sight.new(crash: "crashes (#{e.message})")
      rescue TimeoutError
        Sight.new(crash: "hangs")
      ensure
        helper&.stop
      end
    end
  end
  private_constant :Isolation
end
