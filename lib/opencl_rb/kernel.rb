# frozen_string_literal: true

require_relative "kernel/parameter"
require_relative "kernel/unchecked_access"

module OpenCL
  # A function to launch. One object may be called from many threads.
  # @see Program#[]
  class Kernel < Resource
    Factory.offer(method(:new))

    # @return [String]
    attr_reader :name
    # @return [Program]
    attr_reader :program
    # @return [Array<Parameter>]
    attr_reader :parameters

    def initialize(program, name)
      super(program.context, Native::Kernel.create(program.context, program, name))
      @program = program
      @name = name
      @parameters = @native.parameters.map { |fields| Factory.make(Parameter, *fields) }.freeze
    end

    # @!method call(*arguments, global:, local: nil, offset: nil, queue: nil, after: nil, **more)
    #   Checks the arguments against the signature and launches, without waiting.
    #   @param global [Integer, Array<Integer>] work-items in one to three dimensions
    #   @param local [Integer, Array<Integer>] the size of a work-group
    #   @param offset [Integer, Array<Integer>] the first global id
    #   @param queue [CommandQueue]
    #   @param after [Event, Array<Event>] what to wait for
    #   @option more [Boolean] :checked check its bounds, or do not, whatever the build says
    #   @option more [Array<Buffer>] :svm shared virtual memory that the kernel reaches through stored pointers
    #   @option more [Boolean] :isolate run in a process of its own, and wait; a crash changes no buffer
    #   @option more [Numeric] :timeout wait this many seconds at most; only an isolated launch is then stopped
    #   @return [nil]
    Native.define_call(self)

    # Like {#call}, with an event.
    # @return [Event]
    def enqueue(*arguments, global:, local: nil, offset: nil, queue: nil, after: nil, svm: nil, checked: nil, **unknown)
      Check.no_keywords(unknown, self, :enqueue, name)
      route = Route.for(context, queue, after)
      range = [global, local, offset, Check.checked(checked)]
      Factory.make(Event, context, @native.launch(route, arguments, range, svm && indirect(svm), true))
    end

    # @return [Array<UncheckedAccess>] what bounds checks cannot follow
    def unchecked_accesses = @native.unchecked.map { |fields| UncheckedAccess.new(*fields) }

    # @return [String] the kernel's +__attribute__+s
    def attributes = @native.attributes

    # @return [Integer] the +cl_kernel+, lent; each launch then sets all its arguments anew
    def raw_handle = @native.export

    private

    def summary = "#{name}(#{parameters.map { |parameter| parameter.type_name ? parameter.to_s : "?" }.join(", ")})"
  end
end
