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
        @native = Arrays.runtime(context)
      end

      # Yields the type for a block to give, and casts its result. A block computes halves as floats.
      def by_block(type)
        type &&= Arrays.supported(self, type)
        raise TypeError, "a block gives no #{type}; join two results with NDArray.complex" if Types.complex?(type)

        type == :half ? yield(:float).cast(type) : yield(type)
      end

      # Only users' code needs a trial in a helper process.
      def build(source, options, is_foreign) = context.build(source, options:, isolate: is_foreign)

      # An NDArray of this context, from one or from other data.
      def array(data)
        return NDArray.from(data, context:) unless data.is_a?(NDArray)

        data.context.equal?(context) ? data : raise(ArgumentError, "the arrays belong to different contexts")
      end

      # An Array's numbers are checked against the +type+ that they are bound for, as a single number is.
      def operand(values, type) = NDArray.from(values, type: (type unless Shapes.mask?(values)), context:)

      def refuse_if_recording
        raise ArgumentError, "array operations cannot be recorded; do them outside the block" if OpenCL.recording?
      end
    end
    private_constant :Runtime
  end
end
