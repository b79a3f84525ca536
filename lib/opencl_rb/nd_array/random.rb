# frozen_string_literal: true

module OpenCL
  class NDArray
    class << self
      # Uniform random numbers: reals in [0, 1), or integers over their type's whole range.
      # A seed gives the same bits on every device.
      # @param type [Symbol] +:float+, +:double+, +:int+, +:uint+, +:long+ or +:ulong+
      # @param seed [Integer] 64 bits; by default a new one
      # @param counter [Integer] 128 bits: the 16-byte block of the seed's stream to start at
      # @return [NDArray]
      def random(*shape, type: :float, seed: nil, counter: 0, context: OpenCL.context)
        if Types::SIZES[Types.check(type)] < 4
          raise TypeError, "random makes types of 32 or 64 bits, not #{type.inspect}; " \
                           "cast those of type: :uint, or for a mask compare them"
        end

        Arrays.random(Runtime.for(context), type, Shapes.check(shape), false, stream(seed, counter))
      end

      # Normal random numbers of mean 0 and deviation 1. Takes the keywords of {random}.
      # @return [NDArray]
      def normal(*shape, type: :float, seed: nil, counter: 0, context: OpenCL.context)
        raise TypeError, "normal makes :float or :double, not #{type.inspect}" unless Types.real?(type)

        Arrays.random(Runtime.for(context), type, Shapes.check(shape), true, stream(seed, counter))
      end

      private

      def stream(seed, counter)
        key = unsigned(seed.nil? ? Random.new_seed % (2**64) : seed, 64, "seed:")
        [key, unsigned(counter, 128, "counter:")[0, 64], counter >> 64]
      end

      def unsigned(number, bits, name)
        return number if Check.instance(number, Integer, name) >= 0 && number.bit_length <= bits

        raise RangeError, "#{name} must be from 0 to 2**#{bits} - 1"
      end
    end
  end
end
