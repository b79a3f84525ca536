# frozen_string_literal: true

module OpenCL
  # For a driver that runs the system's linker at a kernel's first launch, and aborts if that fails:
  # a helper launches a kernel first, once for each set-up.
  module LinkerCheck
    VARIABLES = %w[COMPILER_PATH PATH LIBRARY_PATH].freeze
    @passed = {}
    @turn = Mutex.new

    class << self
      def run(context, timeout)
        device = context.devices.find { |candidate| Native.has_quirk(candidate, :links_at_first_launch) } or return
        settings = VARIABLES.to_h { |name| [name, ENV.fetch(name, nil)] }
        return if @passed[[device.platform, settings]]
        return check(device, settings, timeout) if timeout

        # Threads that have no deadline to keep share one check.
        Aside.run { @turn.synchronize { check(device, settings, nil) unless @passed[[device.platform, settings]] } }
      end

      private

      def check(device, settings, timeout)
        key = Cache.key("linker", Dump.identity(device), settings, files(settings).map { |path| Cache.stamp(path) })
        (Cache.store(key, true) if try(device, settings, timeout)) unless Cache.fetch(key)
        @passed[[device.platform, settings]] = true
      end

      # A linker that comes, goes or changes shows in these, and so does a package of its libraries.
      def files(settings)
        folders = settings.values_at("COMPILER_PATH", "PATH").compact.flat_map { |list| list.b.split(":") }
        [Native::Libraries::LINKER_CACHE, *folders.map { |folder| File.join(folder, "ld") }]
      end

      def try(device, settings, timeout)
        Isolation.run_any_kernel(Isolation.where([Isolation.root_of(device)]), settings, timeout)
      rescue Isolation::Death => e
        raise CompilerCrashError.new("#{device.name} cannot link kernels: the system's linker, which its driver " \
                                     "runs, failed (#{e.message}). Install or mend `ld` (Debian: binutils and " \
                                     "gcc); this process is unharmed.\n#{e.output[0, 2000]}".chomp,
                                     signal: e.signal, log: e.output), cause: nil
      rescue Compiler::Failure
        false # The user's own build will say more.
      end
    end
  end
  private_constant :LinkerCheck
end
