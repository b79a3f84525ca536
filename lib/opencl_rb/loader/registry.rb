# frozen_string_literal: true

module OpenCL
  module Loader
    # The drivers that are registered with the loader, by +.icd+ files and by variables.
    class Registry
      SYSTEM_FOLDER = "/etc/OpenCL/vendors"
      # +file+ is nil for a driver that a variable names; +content+ is nil for a file that cannot be read.
      Entry = Struct.new(:file, :content, :variable) do
        def library
          content&.b&.delete_prefix("\xEF\xBB\xBF".b)&.lines&.first&.strip&.then do |name|
            Text.utf8(name) unless name.empty?
          end
        end

        # Loaders drop one line feed, and take all else as part of the name.
        def untidy? = !library.nil? && content.b.delete_suffix("\n") != library.b

        def label = file || "#{library} (from #{variable})"
      end

      # The variable that moves the vendors folder, if one does.
      def variable = %w[OCL_ICD_VENDORS OPENCL_VENDOR_PATH].find { |name| Settings.text(name) }

      def location = variable ? Text.utf8(Settings.text(variable)) : SYSTEM_FOLDER

      def entries = @entries ||= vendor_entries + listed_entries

      # Changes whenever the set of drivers may have.
      def fingerprint
        paths = [Native::Libraries::LINKER_CACHE, *entries.filter_map(&:library).grep(%r{/})]
        files = paths.map { |path| Cache.stamp(path) }
        [entries.map(&:to_a), files, ENV.select { |name, _| name.b.match?(/\A(OCL_ICD_|OPENCL_VENDOR|LD_)/) }.sort]
      end

      private

      def vendor_entries
        if File.directory?(location)
          return Dir.glob("*.icd", base: location).map { |name| read(File.join(location, name)) }
        end
        if location.end_with?(".icd")
          return [read(File.absolute_path(location, File.exist?(location) ? nil : SYSTEM_FOLDER))]
        end

        location.match?(/\.so(\.\d+)*\z/) ? [Entry.new(nil, location, variable)] : []
      end

      def listed_entries
        Settings.text("OCL_ICD_FILENAMES").to_s.split(":").map { |name| Entry.new(nil, name, "OCL_ICD_FILENAMES") }
      end

      def read(path)
        Entry.new(path, File.file?(path) ? File.binread(path, 4096) || "" : nil)
      rescue SystemCallError
        Entry.new(path, nil)
      end
    end
  end
end
