# frozen_string_literal: true

require_relative "context/memory"
require_relative "context/programs"

module OpenCL
  # Devices of one platform, with the memory and programs that they share.
  # +OpenCL.build+, +OpenCL.buffer+ and the like are the default context's methods.
  class Context < Resource
    using Internals
    public_class_method :new

    # @return [Array<Device>]
    attr_reader :devices
    # @return [CommandQueue] the default queue: in order, on the first device
    attr_reader :queue

    class << self
      # Like +new+. With a block, releases the context, and all that was made in it, at the end.
      def open(devices = nil, **keywords, &) = Scope.around(new(devices, **keywords), &)

      # Wraps another library's +cl_context+, and retains it.
      def from_raw_handle(address)
        OpenCL.platforms
        native = Native::Context.import(Check.positive(address, "a handle"))
        allocate.tap do |context|
          context.send(:adopt, native, native.devices.map { |it| Device.from_raw_handle(it.address) }, false)
        end
      end
    end

    # @param devices [Device, Array<Device>, Symbol, Regexp, nil] as {OpenCL.device} takes them
    # @param profiling [Boolean] give the default queue's events times
    def initialize(devices = nil, profiling: false, **unknown) # rubocop:disable Lint/MissingSuper -- adopt does its work
      Check.no_keywords(unknown, self, :initialize, "Context.new")
      devices = (devices.is_a?(Array) ? devices : [devices]).map { |device| OpenCL.device(device) }.uniq
      adopt(Native::Context.create(devices.map(&:native)), devices, profiling)
    end

    # @return [Device] the first
    def device = devices.first

    # @return [CommandQueue] a new queue
    def command_queue(device = self.device, out_of_order: false, profiling: false, **unknown, &block)
      Check.no_keywords(unknown, self, :command_queue)
      index = devices.index(Check.instance(device, Device, "device")) or
        raise ArgumentError, "#{device.name} is not in this context"
      Features.require(:out_of_order, [device]) if out_of_order
      native = Native::Queue.create(@native, index, (out_of_order ? 1 : 0) | (profiling ? 2 : 0), false)
      Scope.around(CommandQueue.wrap(self, native), &block)
    end

    # Waits for the default queue.
    # @return [self]
    def finish(**keywords) = tap { queue.finish(**keywords) }

    # @return [UserEvent]
    def user_event
      Features.require(:user_events, devices)
      UserEvent.wrap(self, *Native::Gate.create(@native))
    end

    # Records the block's {Kernel#call}, {Buffer#fill} and {Buffer#copy_to}, without running them.
    # @return [Recording]
    def record(&block)
      raise ArgumentError, "record needs a block" unless block

      Recorder.record(self, &block)
    end

    # @see NDArray.from
    # @return [NDArray]
    def array(data, type: nil, **unknown)
      Check.no_keywords(unknown, self, :array)
      NDArray.from(data, type:, context: self)
    end

    # Also releases all that was made in it.
    def release
      @native.release_members
      super
    end

    private

    def adopt(native, devices, profiling)
      @context = self
      @native = native
      @devices = devices.freeze
      @queue = CommandQueue.wrap(self, Native::Queue.create(native, 0, profiling ? 2 : 0, true))
      @pool_keeper = PoolKeeper.new(native)
    end

    def summary = devices.map { |device| device.name.inspect }.join(", ")
  end
end
