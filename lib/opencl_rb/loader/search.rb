# frozen_string_literal: true

require_relative "registry"

module OpenCL
  module Loader
    # Chooses a loader. A set-up not seen before is first opened in a helper process, since a
    # broken driver takes down whoever loads it.
    class Search
      def initialize
        @first = Loader.first_choice
        @registry = Registry.new
        @environment = ENV.to_h
      end

      def current? = @environment == ENV.to_h

      # @return [Array(String, Hash)] the library, and the variables to open it with
      def choice(keeps_helper: true) = @choice ||= choose(keeps_helper)

      # Asks a helper, so that this process loads no driver. None is kept, as the environment may yet change.
      # @return [Boolean, nil] nil if there is no helper to ask
      def finds_device?
        return unless Settings.isolate?

        library, overrides = choice(keeps_helper: false)
        (@sight ||= Isolation.look(library, overrides:))&.then { |sight| sight.has_device == true }
      end

      private

      def choose(keeps_helper)
        key = Cache.key("loader", @first, @registry.fingerprint)
        return [@first, {}] if !Settings.isolate? || Cache.fetch(key)

        sight = Isolation.look(@first, keep: keeps_helper)
        return [@first, {}] if sight.nil?
        return [@first, {}].tap { @sight = sight.tap { Cache.store(key, true) } } if sight.usable?

        (without_crashing_drivers if sight.crash) || (another_loader(sight) unless Settings.library) || refuse(sight)
      end

      def refuse(sight)
        raise LoaderError, "cannot load the OpenCL library: #{sight.error}" if sight.error

        raise NoPlatformError,
              sight.crash ? "an OpenCL driver #{sight.crash} while loading" : "no OpenCL platform was found"
      end

      def without_crashing_drivers
        crashing, sound = @registry.entries.select(&:library).partition do |entry|
          Isolation.try_driver(entry.library)&.crash
        end
        return if crashing.empty? || sound.empty?

        # Khronos's loader needs the closing slash.
        overrides = { "OCL_ICD_VENDORS" => "#{vendors_folder(sound.map(&:library).uniq)}/", "OCL_ICD_FILENAMES" => nil }
        return unless Isolation.look(@first, overrides:)&.usable?

        warn "opencl_rb: leaving out #{crashing.map(&:label).join(", ")}, whose driver crashes; " \
             "`opencl_rb doctor` says more"
        [@first, overrides]
      end

      def vendors_folder(libraries)
        File.join(Cache.scratch_folder, "vendors-#{Cache.key(libraries)[0, 16]}").tap do |folder|
          require "fileutils"
          FileUtils.mkdir_p(folder)
          libraries.each_with_index do |library, index|
            File.open(File.join(folder, "#{index}.icd"), File::WRONLY | File::CREAT) { |file| file.puts(library) }
          end
        end
      end

      def another_loader(sight)
        others = Libraries.loaders.reject { |path| Libraries.defect(path) || Libraries.real(path) == sight.path }
        other = others.find { |path| Isolation.look(path)&.usable? } or return

        warn "opencl_rb: #{sight.path || @first} #{sight.verdict}; " \
             "using #{other} instead (`opencl_rb doctor` says more)"
        [other, {}]
      end
    end
  end
end
