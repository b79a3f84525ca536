# frozen_string_literal: true

require_relative "context/memory"
require_relative "context/programs"

module OpenCL
  # Lets arrays, and nothing else, ask a {Context} for what it keeps for them.
  module ArrayRuntimeAccess
    protected

    # @return [Once]
    attr_reader :array_runtime
  end
  private_constant :ArrayRuntimeAccess

  # Devices of one platform, with the memory and programs that they share.
  # +OpenCL.build+, +OpenCL.buffer+ and the like are the default context's methods.
  class Context < Resource
    include ArrayRuntimeAccess
    public_class_method :new

    Imported = Struct.new(:native, :devices)
    private_constant :Imported

    # @return [Array<Device>]
    attr_reader :devices
    # @return [CommandQueue] the default queue: in order, on the first device
    attr_reader :queue

    class << self
      # Like +new+. With a block, releases the context, and all that was made in it, at the end.
      def open(devices = nil, **keywords, &) = Loader.load_machinery && Scope.around(new(devices, **keywords), &)

      # Wraps another library's +cl_context+, and retains it.
      def from_raw_handle(address)
        OpenCL.platforms
        native = Native::Context.import(Check.positive(address, "a handle"))
        new(Imported.new(native, native.devices.map { |device| Device.from_raw_handle(device.address) }))
      end
    end

    # @param devices [Device, Array<Device>, Symbol, Regexp, nil] as {OpenCL.device} takes them
    # @param profiling [Boolean] give the default queue's events times
    def initialize(devices = nil, profiling: false, **unknown)
      Check.no_keywords(unknown, self, :initialize, "Context.new")
      native, devices = devices.is_a?(Imported) ? devices.to_a : create(devices, profiling)
      super(self, native)
      @devices = devices.freeze
      @queue = Factory.make(CommandQueue, self, Native::Queue.home(native))
      @array_runtime = Once.new
    end

    # @return [Device] the first
    def device = devices.first

    # @return [CommandQueue] a new queue
    def command_queue(device = self.device, out_of_order: false, profiling: false, **unknown, &block)
      Check.no_keywords(unknown, self, :command_queue)
      index = devices.index(Check.instance(device, Device, "device")) or
        raise ArgumentError, "#{device.name} is not in this context"
      Native.require_feature(:out_of_order, [device]) if out_of_order
      native = Native::Queue.create(@native, index, (out_of_order ? 1 : 0) | (profiling ? 2 : 0))
      Scope.around(Factory.make(CommandQueue, context, native), &block)
    end

    # Waits for the default queue.
    # @return [self]
    def finish(**keywords) = tap { queue.finish(**keywords) }

    # @return [UserEvent]
    def user_event
      Native.require_feature(:user_events, devices)
      Factory.make(UserEvent, context, *Native::UserEvent.create(@native))
    end

    # Records the block's {Kernel#call}, {Buffer#fill} and {Buffer#copy_to}, without running them.
    # @return [Recording]
    def record(&block)
      raise ArgumentError, "record needs a block" unless block

      Recorder.record(original, &block)
    end

    # @see NDArray.from
    # @return [NDArray]
    def array(data, type: nil, **unknown)
      Check.no_keywords(unknown, self, :array)
      NDArray.from(data, type:, context: original)
    end

    # Also releases all that was made in it, unless this is a copy.
    def release = @native.release

    private

    def create(wanted, profiling)
      devices = (wanted.is_a?(Array) ? wanted : [wanted]).map { |device| OpenCL.device(device) }.uniq
      [Native::Context.create(devices, profiling ? 2 : 0), devices]
    end

    # What a copy makes belongs to the context that it was copied from.
    def original
      @native.ensure_live
      context
    end

    def summary = devices.map { |device| device.name.inspect }.join(", ")
  end
end
