# frozen_string_literal: true

module OpenCL
  # The launches that the extension does not make by itself.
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
      recorder = Recorder.current
      return recorder.add(self, keywords) { |steps| @native.record(steps, arguments, range, indirect(svm)) } if recorder

      route = Route.for(context, keywords[:queue], keywords[:after])
      timeout = keywords[:timeout]
      return isolated(route, arguments, range, svm, timeout) if keywords[:isolate]

      event = @native.launch(route, arguments, range, svm && indirect(svm), timeout)
      Scope.around(event) { event.wait(timeout) } if event
    rescue TimeoutError => e
      raise TimeoutError, "#{name}: #{e.message}"
    end

    def isolated(route, arguments, range, svm, timeout)
      raise ArgumentError, "#{name}: svm: pointers mean nothing in an isolated launch's process" if svm

      @native.isolate(route, arguments, range.first(3), timeout)
    end

    def indirect(svm) = Check.list(svm, "svm:").compact.each { |buffer| Check.instance(buffer, Buffer, "svm:") }
  end
end
