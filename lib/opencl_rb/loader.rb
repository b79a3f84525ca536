# frozen_string_literal: true

module OpenCL
  # Finds the OpenCL library and its platforms, once.
  module Loader
    @searched = Once.new

    class << self
      def platforms
        Native.ensure_unforked
        found.any? ? found : raise(@failure.class, "#{@failure.message}\n#{@diagnosis ||= Native::Loader.diagnosis}")
      end

      def any_device?
        Native.ensure_unforked
        seen = load_machinery && Native::Loader.finds_device unless @found
        seen.nil? ? found.any? { |it| devices_of(it).any? { |device| Native.is_recent_enough(device) } } : seen
      rescue Error, ArgumentError, ThreadError
        false
      end

      def load_machinery
        @load_machinery ||= Aside.run { Native::Loader.require_descriptors || require_relative("machinery") || true }
      end

      # One broken platform must not hide the others.
      def devices_of(platform)
        platform.devices
      rescue DriverError
        []
      end

      private

      def found = @found || @searched.fetch { @found = search.freeze }

      def search
        library, overrides = load_machinery && Native::Loader.choose
        Aside.users_callers.first&.then { |frame| Native.note_first_use("#{frame.path}:#{frame.lineno}") }
        StandardInput.shelter if Native::Loader.will_read_standard_input
        natives = with_variables(overrides) { Native::Loader.open(library, overrides.any?) }
        natives.map { |native| Factory.make(Platform, native) }
      rescue UnavailableError => e
        @failure = e
        []
      end

      # Khronos's loader cuts OCL_ICD_FILENAMES short in place, which the user's child processes would inherit.
      def with_variables(overrides)
        before = ["OCL_ICD_FILENAMES", *overrides.keys].to_h { |name| [name, ENV.fetch(name, nil)] }
        ENV.update(overrides)
        yield
      ensure
        before.each { |name, value| ENV[name] = value if ENV.fetch(name, nil) != value }
      end
    end
  end
  private_constant :Loader
end
