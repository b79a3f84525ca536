# frozen_string_literal: true

module OpenCL
  # Finds the OpenCL library and its platforms, once.
  module Loader
    DEFAULT = Native::Libraries::LOADER
    # Enough to read the set-up and load a driver. With fewer, a sound one would look broken.
    DESCRIPTORS_TO_SEARCH = 8
    @searched = Once.new

    class << self
      # The library in use, and the environment that it was opened in: a helper needs the same.
      attr_reader :library, :environment

      def platforms
        Native.ensure_unforked
        found.any? ? found : raise(@failure.class, "#{@failure.message}\n#{@diagnosis ||= diagnosis}")
      end

      def any_device?
        Native.ensure_unforked
        seen = seen_by_helper unless @found
        seen.nil? ? found.any? { |it| devices_of(it).any? { |device| Features.recent_enough?(device) } } : seen
      rescue Error, ArgumentError, ThreadError
        false
      end

      def load_machinery = @load_machinery ||= Aside.run { require_relative("machinery") || true }

      # One broken platform must not hide the others.
      def devices_of(platform)
        platform.devices
      rescue DriverError
        []
      end

      def first_choice = Native::Libraries.preloaded_runtime || Settings.library || DEFAULT

      # The part of the doctor's report that an exception carries.
      def diagnosis
        Aside.run do
          require_relative "doctor"
          Doctor.diagnosis
        end
      end

      # Opens exactly this library, with no precautions.
      def adopt(library, overrides = {})
        StandardInput.shelter if Native::Libraries.will_read_standard_input
        @environment = ENV.to_h.merge(overrides).compact
        natives = with_loader_settings(overrides) { Native.open_loader(library) }
        @library = library
        @found = natives.map { |native| Factory.make(Platform, native) }.freeze
      end

      private

      def found = @found || @searched.fetch { search }

      # Holds for as long as the environment stays the same.
      def current_search
        Native.require_spare_descriptors(DESCRIPTORS_TO_SEARCH)
        load_machinery
        @search&.current? ? @search : @search = Search.new
      end

      def seen_by_helper = Aside.run { current_search.finds_device? }

      def note_first_use
        own = File.expand_path("..", __dir__)
        frame = Aside.callers.find { |it| !it.path.start_with?("<internal:", "#{own}/opencl_rb/") }
        Native.note_first_use(Text.utf8("#{frame.path}:#{frame.lineno}")) if frame
      end

      def search
        adopt(*current_search.choice.tap { note_first_use }).tap do |platforms|
          @failure = NoPlatformError.new("no OpenCL platform was found") if platforms.empty?
        end
      rescue UnavailableError => e
        is_named = Settings.library && e.is_a?(LoaderError)
        @failure = is_named ? LoaderError.new("OPENCL_RB_LIBRARY=#{Settings.library} is unusable: #{e.message}") : e
        @found = [].freeze
      end

      # Khronos's loader cuts OCL_ICD_FILENAMES short in place, which the user's child processes would inherit.
      def with_loader_settings(overrides)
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
