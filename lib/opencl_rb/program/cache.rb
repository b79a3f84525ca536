# frozen_string_literal: true

module OpenCL
  # What is known of past builds, a file for each. Files appear whole, by renaming, so processes
  # need no lock. Any failure here costs only a rebuild.
  module Cache
    ENTRY = /\A\h{64}(\.\h+\.tmp)?\z/
    # Counting small files as this large bounds their number too.
    SMALLEST_CHARGE = 16 << 10

    class << self
      def key(*parts)
        settings = ENV.select { |name, _| name.b.start_with?(*Native::Libraries::BUILD_VARIABLES) }.sort
        Digest::SHA256.hexdigest(Envelope.encode([VERSION, settings, parts]))
      end

      # For a key: it changes whenever the file may have.
      def stamp(path)
        File.stat(path).then { |stat| [stat.size, stat.mtime.to_i, stat.ino] }
      rescue SystemCallError, ArgumentError
        nil
      end

      def fetch(key)
        path = File.join(Settings.cache_folder, key)
        stored_key, value = Envelope.unseal(File.binread(path))
        touch(path)
        value if stored_key == key
      rescue SystemCallError, Envelope::Damaged
        nil
      end

      def store(key, value)
        folder = make_folder(Settings.cache_folder)
        prune(folder, write_whole(File.join(folder, key), Envelope.seal([key, value])))
      rescue SystemCallError
        nil
      end

      # @return [Integer] the size
      def write_whole(path, bytes)
        draft = "#{path}.#{Random.urandom(8).unpack1("H*")}.tmp"
        File.binwrite(draft, bytes).tap { File.rename(draft, path) }
      rescue SystemCallError
        remove(draft)
        raise
      end

      def make_folder(folder)
        make_folder(File.dirname(folder)) unless File.exist?(File.dirname(folder))
        Dir.mkdir(folder, 0o700) unless File.directory?(folder)
        folder
      rescue Errno::EEXIST
        folder
      end

      # For files that a driver or a debugger must find by name.
      def scratch_folder
        folder = File.join(Settings.cache_folder, "scratch")
        return folder if plain?(folder) && usable?(folder)

        Aside.run { require "tmpdir" }
        @scratch_folder ||= Dir.mktmpdir("opencl_rb")
      end

      # A path without spaces or quotes, which PoCL takes in no form.
      def plain_path(path)
        return path if plain?(path)

        name = Digest::SHA256.hexdigest(path)[0, 16] + File.extname(path)[/\A\.\w+\z/].to_s
        File.join(scratch_folder, name).tap do |link|
          File.symlink(path, link)
        rescue Errno::EEXIST
          nil
        end
      end

      private

      def plain?(path) = path.b.match?(%r{\A[\w/.+@-]+\z})

      def usable?(folder)
        File.writable?(make_folder(folder))
      rescue SystemCallError
        false
      end

      # Listing the folder is slow, so it waits until this process may have filled it.
      def prune(folder, added)
        limit = Settings.cache_limit
        return if @room_in == [folder, limit] && (@room -= [added, SMALLEST_CHARGE].max).positive?

        total = 0
        kept, surplus = entries(folder).partition { |_, size| (total += size) <= limit }
        surplus.each { |path, _| remove(path) }
        @room_in = [folder, limit]
        @room = [limit - kept.sum(&:last), limit / 16].min
      end

      # The latest used first.
      def entries(folder)
        found = Dir.children(folder).select { |name| name.b.match?(ENTRY) }.filter_map do |name|
          File.join(folder, name).then { |path| [path, File.stat(path)] }
        rescue SystemCallError
          nil
        end
        found.sort_by { |_, stat| -stat.mtime.to_r }.map { |path, stat| [path, [stat.size, SMALLEST_CHARGE].max] }
      end

      def touch(path) = quietly { File.utime(nil, nil, path) }

      def remove(path) = quietly { File.unlink(path) }

      def quietly
        yield
      rescue SystemCallError
        nil
      end
    end
  end
  private_constant :Cache
end
