# frozen_string_literal: true

module OpenCL
  class NDArray
    class << self
      # Uniform random numbers: reals in [0, 1), or integers over their type's whole range.
      # A seed gives the same bits on every device.
      # @param type [Symbol] any but +:bool+ and the integers of 8 and 16 bits
      # @param seed [Integer] 64 bits; by default a new one
      # @param counter [Integer] 128 bits: the 16-byte block of the seed's stream to start at
      # @return [NDArray]
      def random(*shape, type: :float, seed: nil, counter: 0, context: OpenCL.context)
        Arrays.random(Runtime.for(context), type, shape, false, seed, counter)
      end

      # Normal random numbers of mean 0 and deviation 1. Takes the keywords of {random}.
      # @return [NDArray]
      def normal(*shape, type: :float, seed: nil, counter: 0, context: OpenCL.context)
        Arrays.random(Runtime.for(context), type, shape, true, seed, counter)
      end

      # Uniform random integers. Takes the keywords of {random}.
      # @param range [Range, Integer] an Integer is the count of choices, from 0
      # @param type [Symbol] by default +:int+ or +:long+
      # @return [NDArray]
      def randint(range, *shape, type: nil, seed: nil, counter: 0, context: OpenCL.context)
        least, most = integers_in(range.is_a?(Integer) ? 0...range : range)
        type = Types.check(type || Types.infer([least, most], :float))
        [least, most].each { |bound| Types.fit(bound, type) }
        raise TypeError, "randint makes integers, not #{type.inspect}" if Types.inexact?(type)

        bits = random(2, *shape, type: :ulong, seed:, counter:, context:)
        (below(most - least + 1, *bits.unstack) + (least % (2**64))).cast(type)
      end

      # @return [NDArray] the integers below +count+, of +:long+, in a random order
      def permutation(count, seed: nil, counter: 0, context: OpenCL.context)
        random(Check.size(count, "the count"), type: :ulong, seed:, counter:, context:).argsort
      end

      private

      def integers_in(range)
        is_bounded = [Check.instance(range, Range, "the range").begin, range.end].all?(Integer)
        is_bounded && range.min ? range.minmax : raise(ArgumentError, "#{range} is no range of some Integers")
      end

      # The top of their 128 bits times +count+, so that no result is favoured by more than a part in 2**64.
      def below(count, high, low)
        return high if count == 2**64

        middle = high * count
        high.mul_hi(count) + (middle + low.mul_hi(count) < middle)
      end
    end

    # @return [NDArray] a copy, with the places along +axis+ in a random order
    def shuffle(axis: 0, seed: nil)
      take(NDArray.permutation(shape[Shapes.axis(axis, ndim)], seed:, context:), axis:)
    end
  end
end
