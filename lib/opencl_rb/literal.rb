# frozen_string_literal: true

module OpenCL
  # A kernel argument that states its own type: see {OpenCL.scalar}, {OpenCL.local}, {NULL} and {DEVICE_QUEUE}.
  class Literal
    private_class_method :new
    Factory.offer(method(:new))

    # @return [Symbol, StructType, nil]
    attr_reader :type

    def initialize(native, type, description)
      @native = native
      @type = type
      @description = description
      freeze
    end

    def inspect = @description
    alias to_s inspect
  end

  # A null pointer, for a +global+ or +constant+ parameter.
  NULL = Factory.make(Literal, Native::Literal.null, nil, "OpenCL::NULL")
  # The queue that +get_default_queue()+ gives in a kernel, for a +queue_t+ parameter.
  DEVICE_QUEUE = Factory.make(Literal, Native::Literal.device_queue, nil, "OpenCL::DEVICE_QUEUE")
end
