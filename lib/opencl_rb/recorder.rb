# frozen_string_literal: true

module OpenCL
  # Collects the steps of a +record+ block, for the fiber that runs it.
  class Recorder
    class << self
      def current = Thread.current[:opencl_rb_recorder]&.in_effect

      def refuse_if_recording
        return unless current

        raise ArgumentError, "a recording holds only Kernel#call, Buffer#fill and Buffer#copy_to; " \
                             "do everything else outside the block"
      end

      def record(context)
        refuse_if_recording
        # An interrupt may have left a closed one there.
        outer = Thread.current[:opencl_rb_recorder]&.nearest_open
        Native::Recorder.during do |native|
          recorder = Thread.current[:opencl_rb_recorder] = new(context, native, outer)
          yield
          recorder.finish
        ensure
          Thread.current[:opencl_rb_recorder] = outer
        end
      end
    end

    # +outer+ is that of the block which a trap handler has interrupted.
    def initialize(context, native, outer)
      @context = context
      @native = native
      @outer = outer
      @is_in_trap_handler = Aside.in_trap_handler?
      @participants = {}.compare_by_identity
    end

    # A trap handler's commands are no part of the block that it interrupts.
    def in_effect = @native.is_open && @is_in_trap_handler == Aside.in_trap_handler? ? self : @outer&.in_effect

    def nearest_open = @native.is_open ? self : @outer&.nearest_open

    # @yield [recorder] the native one, to add the step to; gives the step's other participants
    def add(owner, keywords)
      raise ArgumentError, "this recording belongs to another context" unless owner.context.equal?(@context)
      if keywords.any? { |_, value| value }
        raise ArgumentError, "a recorded step takes no #{keywords.find { |_, value| value }.first}:"
      end

      [owner, *yield(@native).grep(Resource)].each { |resource| @participants[resource] = true }
      nil
    end

    def finish = Factory.make(Recording, @context, *@native.finish(@context.queue), @participants.keys)
  end
  private_constant :Recorder
end
