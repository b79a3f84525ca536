# frozen_string_literal: true

module OpenCL
  # The kernels in C that one block has become. The extension chooses among them, and asks for each new one.
  class Variants
    # What a script prints last would otherwise never be fetched.
    SECONDS_AT_EXIT = 2

    # A helper process has no page of reports but one that travels as a buffer.
    def self.isolated(kernel, values, keywords)
      bytes = Native::Blocks.page_bytes(kernel) or return kernel.call(*values, **keywords)
      kernel.context.buffer(:uint, bytes: "\0" * bytes) do |page|
        kernel.call(*values[...-2], page, 0, **keywords)
        Native::Blocks.judge(kernel, page.read(queue: keywords[:queue]), keywords.values_at(:global, :local, :offset))
      end
    end

    attr_reader :dispatcher

    def initialize(definition, name, is_fast_math, checked)
      @definition = definition
      @kernels = []
      checked = Native.checks_by_default if checked.nil?
      @dispatcher = Native::Blocks.dispatcher([self, definition.closure { nil }, @kernels, NULL], name, is_fast_math,
                                              checked != false)
    end

    # @param range [Array] +global:+, +local:+ and +offset:+
    # @return [Array(Kernel, Array)] the kernel for a launch, and its arguments
    def resolve(arguments, range, queue, checked) = dispatcher.resolve(arguments, range, queue, Check.checked(checked))

    def source(arguments, range, queue, checked) = dispatcher.source(arguments, range, queue, Check.checked(checked))

    def context_of(arguments) = context_for(arguments.find { |argument| argument in Resource | NDArray }, nil)

    def release
      dispatcher.forget
      @kernels.each { |kernel| kernel&.release }.fill(nil)
      nil
    end

    private

    # The extension's questions.

    def closure = @definition.closure

    def context_for(resource, queue)
      (resource || (queue && Check.instance(queue, CommandQueue, "queue:")))&.context || OpenCL.context.context
    end

    def build(context, source, name, options, prints)
      print_at_exit(ObjectSpace::WeakMap.new.tap { |contexts| contexts[context] = true }, Process.pid) if prints
      context.build(source, options:, checked: false) { |program| program[name] }
    end

    def forward(kernel, values, global, local) = kernel.call(*values, global:, local:)

    def print_at_exit(contexts, process)
      at_exit do
        contexts.each_key { |context| context.finish(timeout: SECONDS_AT_EXIT) } if Process.pid == process
      rescue StandardError
        nil
      end
    end
  end
  private_constant :Variants
end
