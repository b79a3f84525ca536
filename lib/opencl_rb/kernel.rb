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

    # +build+ is its program's; +drivers_name+ is what that calls it.
    def initialize(program, build, name, drivers_name)
      @program = program
      @build = build
      @name = name
      @drivers_name = drivers_name
      @declarations = build.signatures.declarations(drivers_name)
      @parameters = @declarations.map { |declaration| Factory.make(Parameter, declaration) }.freeze
      @bounds = Bounds.new(build, name, drivers_name)
      description = [name, drivers_name, @declarations.map(&:plan), build.uneven_groups?(program.context),
                     build.checked, @bounds.prints?]
      super(program.context, Native::Kernel.create(program.context, program, description))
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
      Factory.make(Event, context, @native.enqueue(self, route, arguments, range, svm && indirect(svm)))
    end

    # @return [Array<UncheckedAccess>] what bounds checks cannot follow
    def unchecked_accesses = @native.ensure_live || @bounds.unchecked

    # @return [String] the kernel's +__attribute__+s
    def attributes = Queries.text(@native.info(0x1195))

    # @return [Integer] the +cl_kernel+, lent; each launch then sets all its arguments anew
    def raw_handle = @native.export

    private

    # Where the extension sends a call that is not of the commonest kind.
    def call_in_full(arguments, keywords) = launch(arguments, **keywords.to_h)

    def launch(arguments, global: nil, local: nil, offset: nil, queue: nil, after: nil, svm: nil, isolate: false,
               timeout: nil, checked: nil, **unknown)
      Check.no_keywords(unknown, self, :launch, name)
      raise ArgumentError, "#{name}: missing keyword: :global" if global.nil?

      launch_with(arguments, [global, local, offset, Check.checked(checked)], svm,
                  { queue:, after:, isolate:, timeout: Check.timeout(timeout) })
    end

    def launch_with(arguments, range, svm, keywords)
      if (recorder = Recorder.current)
        arguments = arguments.each_with_index.map { |value, index| adapt(index, value) }
        return recorder.add(self, arguments, keywords) do |steps|
          @native.record(self, steps, arguments, range, indirect(svm))
        end
      end
      return isolated(arguments, range.first(3), svm, keywords) if keywords[:isolate]

      route = Route.for(context, keywords[:queue], keywords[:after])
      request = [self, route, arguments, range, svm && indirect(svm)]
      return @native.call(*request) unless keywords[:timeout]

      Scope.around(@native.enqueue(*request)) { |event| event.wait(keywords[:timeout]) }
    rescue TimeoutError => e
      raise TimeoutError, "#{name}: #{e.message}"
    end

    def isolated(arguments, range, svm, keywords)
      raise ArgumentError, "#{name}: svm: pointers mean nothing in an isolated launch's process" if svm

      launch, range = portable_launch(arguments, range, keywords)
      launch.run(range, keywords[:timeout])
    end

    # @return [Array] a launch that can run on copies of its arguments, and its range
    def portable_launch(arguments, range, keywords)
      queue, after = keywords.values_at(:queue, :after)
      arguments = arguments.each_with_index.map { |value, index| adapt(index, value) }
      values, local = @native.rehearse(self, Route.for(context, queue, after), arguments, range)
      function = Isolation::Launch::Function.new(@build.portable_recipe(program), @drivers_name, @declarations)
      [Isolation::Launch.new(self, function, arguments, values, queue:, after:), [range[0], local, range[2]]]
    end

    def indirect(svm) = Check.list(svm, "svm:").compact.each { |buffer| Check.instance(buffer, Buffer, "svm:") }

    # The extension's question before a first launch, where the driver would overflow its stack unawares.
    def private_bytes = @build.signatures.private_bytes(@drivers_name)

    # Its questions before a first checked launch.
    def proof = @bounds.proof

    def twin(sites) = @bounds.twin(sites)

    # The extension's question about an argument that it does not know.
    def adapt(index, value)
      parameter = parameters[index]
      return value unless parameter && Object === value # rubocop:disable Style/CaseEquality -- a BasicObject has no is_a?
      return value.to_opencl_buffer(writable: !parameter.const?) if value.respond_to?(:to_opencl_buffer)

      parameter.struct? ? adapt_struct(index, parameter, value) : value
    rescue ArgumentError, TypeError, RangeError => e
      raise e.class, "#{name}: argument #{index + 1} (#{parameter}) #{e.message}"
    end

    def adapt_struct(index, parameter, value)
      value = @build.signatures.struct_for(parameter.type.to_s)&.new(value) || value if value.is_a?(Hash)
      return value unless value.respond_to?(:type) && value.type.is_a?(StructType)

      layout = ElementType.for(value.type)
      approve(index, parameter, layout) unless @native.has_approved(index, layout.id)
      value
    end

    def approve(index, parameter, layout)
      @build.signatures.verify_layout(@drivers_name, parameter, layout)
      refuse_unaligned(index, parameter, layout) unless parameter.pointer?
      @native.approve(index, layout.id)
    end

    def refuse_unaligned(index, parameter, layout)
      return unless context.devices.any? { |device| Native.has_quirk(device, :misreads_unaligned_arguments) }

      path = layout.unaligned_path or return
      raise UnsupportedError, "#{name}: argument #{index + 1} (#{parameter}) is packed, and this driver would " \
                              "misread its #{path}; declare it `constant #{parameter.type_name} *`, and pass a buffer"
    end

    def summary = "#{name}(#{parameters.map { |parameter| parameter.type_name ? parameter.to_s : "?" }.join(", ")})"
  end
end
