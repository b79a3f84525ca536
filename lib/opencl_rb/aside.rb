# frozen_string_literal: true

module OpenCL
  # Runs work on a thread of its own, and waits for it. A trap handler may neither lock nor +require+, but it may
  # wait so; and an interrupt ends only the wait, which leaves no work half done.
  module Aside
    class << self
      def run
        waiting = callers
        value, error = Thread.new do
          Thread.current[:opencl_rb_callers] = waiting
          [yield, nil]
        rescue Exception => e # rubocop:disable Lint/RescueException -- it is raised again, in the caller
          [nil, e]
        end.value || raise(Error, "a thread of opencl_rb's was killed at its work")
        error ? raise(error.tap { error.set_backtrace([*error.backtrace, *caller]) }) : value
      end

      # Of this thread, or of the one that waits for it.
      def callers = Thread.current[:opencl_rb_callers] || caller_locations(1, 40)

      # As bytes, since the main script's path may be in another encoding than the gem's.
      def users_callers = callers.reject { |frame| frame.path.to_s.b.start_with?("<internal:", "#{__dir__}/".b) }

      # Of a frame or of a block's instructions. On Windows, Ruby loses the accents of the main script's absolute path.
      def file_of(code) = code.absolute_path&.then { |path| File.file?(path) ? path : code.path }

      def in_trap_handler?
        Mutex.new.synchronize { false }
      rescue ThreadError
        true
      end
    end
  end

  # A value that is made at its first use, once, whichever threads ask. A failure is not remembered.
  class Once
    def initialize
      @lock = Mutex.new
      @value = nil
    end

    def fetch = @value || Aside.run { @lock.synchronize { @value ||= yield } }
  end
  private_constant :Aside, :Once
end
