# frozen_string_literal: true

module OpenCL
  # The progress of one command.
  class Event < Resource
    Factory.offer(method(:new))

    STATUSES = %i[complete running submitted queued].freeze
    CLOCKS = { queued: 0x1280, submitted: 0x1281, started: 0x1282, ended: 0x1283 }.freeze
    COMMANDS = %i[kernel task native_kernel read_buffer write_buffer copy_buffer read_image write_image copy_image
                  copy_image_to_buffer copy_buffer_to_image map_buffer map_image unmap marker acquire_gl release_gl
                  read_buffer_rect write_buffer_rect copy_buffer_rect user barrier migrate fill_buffer fill_image
                  svm_free svm_copy svm_fill svm_map svm_unmap svm_migrate].freeze
    private_constant :STATUSES, :CLOCKS, :COMMANDS

    # Wraps another library's +cl_event+, and retains it.
    def self.from_raw_handle(address, context: OpenCL.context)
      new(Route.context(context), Native::Event.import(context, Check.positive(address, "a handle")))
    end

    # Never waits.
    # @return [Symbol] +:queued+, +:submitted+, +:running+, +:complete+ or +:failed+
    def status = @native.status.then { |code| code.negative? ? :failed : STATUSES[code] }

    def complete? = status == :complete

    # @return [Symbol] such as +:kernel+ or +:read_buffer+
    def command = COMMANDS[@native.command_type - 0x11F0] || :other

    # Lets other threads and fibers run, and obeys Ctrl-C and +Timeout+.
    # @raise [TimeoutError] after +timeout+ seconds; the command goes on
    # @raise [DriverError] if the command failed
    # @return [self]
    def wait(timeout: nil, **unknown)
      Check.no_keywords(unknown, self, :wait)
      @native.wait(Check.timeout(timeout))
      self
    end

    # Waits for the command, which must be on a profiling queue.
    # @return [Hash{Symbol => Integer}] the device's clock in nanoseconds when it was +:queued+,
    #   +:submitted+, +:started+ and +:ended+
    def profile
      wait
      clocks = CLOCKS.transform_values { |query| clock(query) }
      return clocks if clocks.values.any?(&:positive?)

      raise ArgumentError, "this event has no times; make its context or queue with profiling: true"
    end

    # @return [Float] the seconds that the command ran
    def duration = profile.then { |clock| (clock[:ended] - clock[:started]) / 1e9 }

    # Runs the block on the gem's callback thread once the command has completed or failed.
    # Blocks run one at a time, and may use OpenCL.
    # @yieldparam event [Event]
    # @return [self]
    def on_complete(&block)
      raise ArgumentError, "on_complete needs a block" unless block

      Callbacks.add(self, block)
      self
    end

    private

    # Without profiling, some drivers refuse and others say 0.
    def clock(query)
      @native.clock(query)
    rescue DriverError => e
      e.status == :CL_PROFILING_INFO_NOT_AVAILABLE ? 0 : raise
    end

    def summary = status
  end
end
