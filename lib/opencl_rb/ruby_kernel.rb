# frozen_string_literal: true

module OpenCL
  # A kernel that is written as a block. It is built at a launch, for that launch's types and in the context of its
  # memory. One object may be called from many threads. See docs/ruby-kernels.md.
  # @see OpenCL.kernel
  class RubyKernel
    private_class_method :new
    Factory.offer(method(:new))

    # @return [String]
    attr_reader :name

    def initialize(definition, name, fast_math, checked)
      @definition = definition
      @name = name ? Check.string(name, "name:").scrub : definition.name || "kernel"
      is_fast_math = Check.choice(fast_math, { true => true, false => false }, "fast_math:")
      @variants = Variants.new(definition, @name, is_fast_math, Check.checked(checked))
      @native = @variants.dispatcher
    end

    # @!method call(*arguments, global:, interpret: false, **keywords)
    #   Launches it, without waiting. Takes the keywords of {Kernel#call}.
    #   @param interpret [Boolean] run the block in Ruby itself, and wait
    #   @raise [CompileError]
    #   @return [nil]
    Native::Blocks.define_call(self)

    # Like {#call}, with an event.
    # @return [Event]
    def enqueue(*arguments, global:, local: nil, offset: nil, queue: nil, after: nil, checked: nil, svm: nil,
                interpret: false, **unknown)
      Check.no_keywords(unknown, self, :enqueue, name)
      if interpret
        launch(arguments, global:, local:, offset:, queue:, after:, interpret:)
        return (queue || @variants.context_of(arguments).queue).marker
      end

      kernel, values = @variants.resolve(arguments, [global, local, offset], queue, checked)
      kernel.enqueue(*values, global:, local:, offset:, queue:, after:, svm:)
    end

    # As {Kernel#tune}.
    # @return [Integer, Array<Integer>, nil]
    def tune(*arguments, global:, candidates: nil, offset: nil, checked: nil, **unknown, &arguments_for)
      Check.no_keywords(unknown, self, :tune, name)
      candidates ||= Tuner.candidates(global, @variants.context_of(arguments).device.max_work_group_size, arguments_for)
      Tuner.new({ global:, offset: }, [nil, nil]) do |local|
        @variants.resolve(arguments_for ? arguments_for.call(local) : arguments, [global, local, offset], nil, checked)
      end.fastest(candidates)
    end

    # The OpenCL C that a launch with these arguments runs. Its checks depend on the launch's range, which by default
    # is the size of the first memory.
    # @return [String]
    def to_source(*arguments, global: nil, local: nil, offset: nil, queue: nil, checked: nil, **unknown)
      Check.no_keywords(unknown, self, :to_source, name)
      memory = arguments.find { |argument| argument in Buffer | NDArray | Image }
      global ||= memory.is_a?(NDArray) && memory.ndim.between?(1, 3) ? memory.shape : memory&.size || 1
      @variants.source(arguments, [global, local, offset], queue, checked)
    end

    # Releases what has been built for it. A later launch builds again.
    # @return [nil]
    def release = @variants.release

    def inspect = "#<#{self.class} #{name}#{@definition.summary}>"
    alias to_s inspect

    private

    # Where the extension sends a call that is not of the commonest kind.
    def call_in_full(arguments, keywords) = launch(arguments, **keywords.to_h)

    def launch(arguments, global: nil, local: nil, offset: nil, queue: nil, after: nil, checked: nil, svm: nil,
               isolate: false, timeout: nil, interpret: false, **unknown)
      Check.no_keywords(unknown, self, :launch, name)
      raise ArgumentError, "#{name}: missing keyword: :global" if global.nil?
      return Blocks.interpreter.launch(@definition, name, arguments, [global, local, offset], queue, after) if interpret

      kernel, values = @variants.resolve(arguments, [global, local, offset], queue, checked)
      keywords = { global:, local:, offset:, queue:, after:, svm:, isolate:, timeout: }
      isolate ? Variants.isolated(kernel, values, keywords) : kernel.call(*values, **keywords)
    end
  end

  # A block that kernels and other blocks can call. Called from Ruby, it runs in Ruby.
  # @see OpenCL.function
  class Function
    private_class_method :new
    Factory.offer(method(:new))

    def initialize(definition)
      @definition = definition
      @native = definition.closure { nil }
      Blocks.remember(self, definition)
    end

    # @return [Object] the block's value
    def call(*arguments) = Blocks.interpreter.call(@definition, arguments)
    alias [] call

    # @return [Proc] which {NDArray#map} and its relatives take for the function itself
    def to_proc = method(:call).to_proc.tap { |block| Blocks.remember(block, @definition) }

    def inspect = "#<#{self.class} #{@definition.name}#{@definition.summary}>"
  end

  class << self
    # Defines a kernel. It touches no driver.
    # @example
    #   double = OpenCL.kernel { |x| x[global_id] *= 2 }
    # @param source [String] a block's text, in its place
    # @param real [Symbol] +:float+ or +:double+: the type of Floats that meet no array
    # @param fast_math [Boolean] let the device trade the last bits of reals for speed
    # @param checked [Boolean] false leaves indices unchecked
    # @param name [String, Symbol] for messages and profiles; by default that of the variable which it is assigned to
    # @param binding [Binding] where a String's variables and constants are found
    # @return [RubyKernel]
    def kernel(source = nil, real: nil, fast_math: false, checked: nil, name: nil, binding: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :kernel)
      Loader.load_machinery
      Factory.make(RubyKernel, Blocks.define(source, block, real, binding), name, fast_math, checked)
    end

    # Defines a function for kernels. Takes +source+, +real:+ and +binding:+ as {kernel} does.
    # @return [Function]
    def function(source = nil, real: nil, binding: nil, **unknown, &block)
      Check.no_keywords(unknown, self, :function)
      Loader.load_machinery
      Factory.make(Function, Blocks.define(source, block, real, binding))
    end
  end
end
