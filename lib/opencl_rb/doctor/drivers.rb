# frozen_string_literal: true

module OpenCL
  class Doctor
    # Every registered driver, tried by itself, and those that are installed but not registered.
    class Drivers
      # See known_drivers.rs in the extension.
      Known = Struct.new(:stem, :registration, :switch, :cache)
      KNOWN = Native::Libraries.known_drivers.map { |row| Known.new(*row) }.freeze

      Trial = Struct.new(:entry, :defect, :sight) do
        def devices = sight&.platforms.to_a.flat_map(&:last)

        def verdict
          return entry.content ? "names no library" : "cannot be read" unless entry.library

          defect ? "is #{defect.text}" : sight&.verdict || "was not tried"
        end
      end

      attr_reader :registry, :trials

      def initialize(registry)
        @registry = registry
        @trials = Doctor.in_parallel(registry.entries) { |entry| try(entry) }
      end

      def findings(loaders)
        [*folder_findings, *trials.filter_map { |trial| finding_for(trial) }, *unregistered(loaders)]
      end

      private

      def try(entry)
        library = entry.library
        return Trial.new(Loader::Registry::Entry.new(entry.file, ""), nil, nil) if library&.include?("\0")
        return Trial.new(entry, nil, nil) unless library

        paths = library.include?("/") ? [library] : Loader::Libraries.find(library)
        paths = paths.select { |path| File.exist?(path) || File.symlink?(path) }
        defects = paths.map { |path| Loader::Libraries.defect(path) }
        if defects.any? && defects.all?
          Trial.new(entry, defects.first, nil)
        else
          Trial.new(entry, nil, Isolation.try_driver(library))
        end
      end

      def folder = File.directory?(registry.location) ? registry.location : Loader::Registry::SYSTEM_FOLDER

      def folder_findings
        return [] if registry.entries.any? { |entry| entry.variable != "OCL_ICD_FILENAMES" }

        state = File.directory?(registry.location) ? "holds no .icd file" : "does not exist"
        unless registry.variable
          return [Finding.new("the vendors folder #{registry.location} #{state}: no driver is registered",
                              *Remedies.install_driver)]
        end

        [Finding.new("#{registry.variable} names #{registry.location}, which #{state}", "unset #{registry.variable}")]
      end

      def finding_for(trial)
        entry = trial.entry
        return untidy(entry) if entry.untidy? && entry.file && trial.devices.any?
        return if trial.devices.any? || (entry.library && !trial.defect && !trial.sight)

        problem = "#{entry.label}#{": its driver #{entry.library}" if entry.library} #{trial.verdict}"
        known_cause(problem, trial) || Finding.new("#{problem}#{hint(trial)}", *removal(entry))
      end

      def known_cause(problem, trial)
        known = KNOWN.find { |driver| File.basename(trial.entry.library.to_s).start_with?(driver.stem) } or return
        return switched_off(problem, *known.switch) if known.switch && trial.sight&.platforms

        unwritable_cache(problem, *known.cache) if known.cache
      end

      def switched_off(problem, variable, values)
        Finding.new("#{problem}; it shows only the devices whose drivers #{variable} names, " \
                    "and that is #{Settings.text(variable)&.inspect || "not set"}",
                    "export #{variable}=#{values.join(",")}")
      end

      def untidy(entry)
        Finding.new("#{entry.file} has a Windows line end, a byte order mark or stray spaces, " \
                    "which loaders take as part of the name",
                    *Remedies.register(File.dirname(entry.file), File.basename(entry.file), entry.library))
      end

      def hint(trial)
        if trial.sight&.platforms
          "; its hardware or kernel module is missing, or this user may not open it"
        else
          "; reinstall it, or take it out"
        end
      end

      def removal(entry)
        entry.file ? Remedies.unregister(entry.file) : [Remedies.drop(entry.variable) { |item| item == entry.content }]
      end

      # The driver then reports no device, and nothing else.
      def unwritable_cache(problem, variable, name)
        cache = Settings.text(variable) || File.join(Settings.user_cache_folder, name)
        ancestors = Enumerator.produce(Source.absolute(cache)) { |path| File.dirname(path) }
        existing = ancestors.find { |path| File.exist?(path) }
        return if File.directory?(existing) && File.writable?(existing)

        Finding.new("#{problem}, because it cannot write to its cache folder #{cache}",
                    %[export #{variable}="$(mktemp -d)"])
      end

      def unregistered(loaders)
        in_files = registry.entries.reject { |entry| entry.variable == "OCL_ICD_FILENAMES" }
        registered = in_files.filter_map(&:library).map { |path| File.basename(path)[/[^.]+/] }
        KNOWN.filter_map(&:registration).filter_map do |file, library|
          path = Loader::Libraries.find(library).find { |candidate| !Loader::Libraries.defect(candidate) }
          next if path.nil? || registered.include?(library[/[^.]+/])

          Finding.new("the GPU driver #{path} is installed, but no .icd file registers it#{reach(library, loaders)}",
                      *Remedies.register(folder, file, path))
        end
      end

      def reach(library, loaders)
        return unless ENV.fetch("OCL_ICD_FILENAMES", "").include?(library)

        aside = ", as the one in use does" if loaders.in_use&.obeys?("OCL_ICD_FILENAMES")
        "; only loaders that obey OCL_ICD_FILENAMES see it#{aside}"
      end
    end
  end
end
