# frozen_string_literal: true

module OpenCL
  # A recipe's headers, as files. The folder is named after what it holds, so a driver's own cache sees any change.
  module HeaderFolder
    PATH_WITHIN = %r{/headers-\h{32}/(?:\./)?(.+)\z}
    KEPT = 64
    # No build that still reads a folder began longer ago.
    SECONDS_IN_USE = 3600

    class << self
      # Writes whatever is missing or damaged.
      def for(headers)
        name = "headers-#{Digest::SHA256.hexdigest(Envelope.encode(headers))[0, 32]}"
        File.join(Cache.scratch_folder, name).tap do |folder|
          prune(File.dirname(folder)) unless File.directory?(folder)
          headers.each { |path, text| write(File.join(folder, path), text.b) }
          File.utime(nil, nil, folder)
        end
      end

      def writable?(headers)
        self.for(headers)
      rescue SystemCallError, ArgumentError
        false
      end

      private

      def write(path, bytes)
        return if File.file?(path) && File.binread(path) == bytes

        Cache.make_folder(File.dirname(path))
        Cache.write_whole(path, bytes)
      end

      def prune(scratch)
        ages = Dir.glob("headers-*", base: scratch).to_h do |name|
          [File.join(scratch, name), Time.now - File.mtime(File.join(scratch, name))]
        end
        stale = ages.sort_by(&:last).drop(KEPT).select { |_, age| age > SECONDS_IN_USE }
        return if stale.empty?

        Aside.run { require "fileutils" }
        FileUtils.rm_rf(stale.map(&:first))
      rescue Errno::ENOENT
        nil # Another process is at it.
      end
    end
  end
  private_constant :HeaderFolder
end
