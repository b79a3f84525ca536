# frozen_string_literal: true

module OpenCL
  # The launches that the extension does not make by itself, and its questions on the way.
  class Kernel < Resource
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
  end
end
