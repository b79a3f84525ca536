# frozen_string_literal: true

require "shellwords"
require_relative "machinery"

module OpenCL
  # Examines this machine's loaders, drivers and devices, each in a process of its own.
  class Doctor
    # A problem, the command that mends it, and one that needs no root.
    Finding = Struct.new(:problem, :fix, :fix_without_root)

    require_relative "doctor/remedies"
    require_relative "doctor/loaders"
    require_relative "doctor/drivers"
    require_relative "doctor/devices"
    require_relative "doctor/report"

    class << self
      # The part of the report that an exception carries.
      def diagnosis
        settings = ENV.to_h
        @diagnosis = [settings, Report.new(new).brief] unless @diagnosis&.first == settings
        @diagnosis.last
      end

      # Gives each item's result, from threads that each wait for a helper.
      def in_parallel(items) = items.map { |item| Thread.new { yield item } }.map(&:value)
    end

    attr_reader :loaders, :drivers

    def initialize
      @drivers = Drivers.new(Loader::Registry.new)
      @loaders = Loaders.new
    end

    def devices = @devices ||= Devices.new(loaders, drivers)

    # Those that need no kernel to be run.
    def set_up_findings = @set_up_findings ||= loaders.findings + drivers.findings(loaders)

    def findings = set_up_findings + devices.findings

    # Whether a kernel has run on a device that the gem would find, by whatever detour.
    def can_run? = devices.any_usable?
  end
  private_constant :Doctor
end
