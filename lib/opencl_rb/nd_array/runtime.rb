# frozen_string_literal: true

module OpenCL
  class NDArray
    # Holds what the extension keeps for one context's arrays, and answers what it must ask of Ruby.
    class Runtime
      extend ArrayRuntimeAccess

      # The context holds it, so that the two are collected together.
      def self.for(context) = Check.instance(context, Context, "context:").array_runtime.fetch { new(context.context) }

      # +real+ is the device's widest real type.
      attr_reader :context, :real

      def initialize(context)
        @context = context
        @real = context.device.supports?(:double) ? :double : :float
        @native = Arrays.runtime(context, Settings.kernel_cache_limit)
      end

      def supported(type)
        return type unless Types.check(type) == :double && real != :double

        raise UnsupportedError, "#{context.device.name} does not support double; use :float"
      end

      # Only users' code needs a trial in a helper process.
      def build(source, options, is_foreign) = context.build(source, options:, isolate: is_foreign)

      # An Array's numbers are checked against the +type+ that they are bound for, as a single number is.
      def operand(values, type) = NDArray.from(values, type: (type unless Shapes.mask?(values)), context:)

      def refuse_if_recording
        raise ArgumentError, "array operations cannot be recorded; do them outside the block" if OpenCL.recording?
      end

      def refuse_mistaken_mask(...) = MistakenMask.refuse(...)
    end
    private_constant :Runtime
  end
end
