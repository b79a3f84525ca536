# frozen_string_literal: true

module OpenCL
  # How a kernel reads an image.
  # @see Context#sampler
  class Sampler < Resource
    Factory.offer(method(:new))

    FILTERS = { nearest: 0x1140, linear: 0x1141 }.freeze
    ADDRESSING = { none: 0x1130, clamp_to_edge: 0x1131, clamp: 0x1132, repeat: 0x1133, mirrored_repeat: 0x1134 }.freeze
    private_constant :FILTERS, :ADDRESSING

    # @return [Symbol]
    attr_reader :filter, :addressing

    def initialize(context, filter, addressing, normalized)
      codes = [Check.choice(addressing, ADDRESSING, "addressing:"), Check.choice(filter, FILTERS, "filter:")]
      if addressing.end_with?("repeat") && !normalized
        raise ArgumentError, "addressing: :#{addressing} needs normalized: true"
      end

      super(context, Native::Sampler.create(context, normalized, *codes))
      @filter = filter
      @addressing = addressing
      @normalized = normalized ? true : false
    end

    # Whether coordinates run from 0 to 1.
    def normalized? = @normalized

    private

    def summary = "#{filter}, #{addressing}#{", normalized" if normalized?}"
  end
end
