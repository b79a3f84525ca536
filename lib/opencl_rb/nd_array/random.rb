# frozen_string_literal: true

module OpenCL
  class NDArray
    # Philox4x32-10, and the series that make its bits normal without the device's own maths functions.
    module Philox
      # Terms of the series for log and for sine and cosine, and Newton steps for the square root.
      PRECISION = { float: [18, 6, 3], double: [42, 10, 4] }.freeze

      module_function

      def fill(runtime, array, name, seed, counter)
        key = check(seed.nil? ? Random.new_seed % (2**64) : seed, 64, "seed:")
        blocks = ((array.size * Types::SIZES[array.type]) + 15) / 16
        kernel = runtime.kernel("random #{array.type}", name) { runtime.source("random", macros(array.type)) }
        runtime.launch(kernel, [array.buffer, array.size, key, check(counter, 128, "counter:")[0, 64], counter >> 64],
                       blocks)
        array
      end

      def check(number, bits, name)
        return number if Check.instance(number, Integer, name) >= 0 && number.bit_length <= bits

        raise RangeError, "#{name} must be from 0 to 2**#{bits} - 1"
      end

      def macros(type)
        lanes = 16 / Types::SIZES[type]
        common = { T: type, LANES: lanes, BLOCK: "#{type}#{lanes}", REAL: Types.real?(type) ? 1 : 0 }
        return common unless Types.real?(type)

        log_terms, circle_terms, steps = PRECISION[type]
        common.merge(NEWTON_STEPS: steps,
                     LOG_SERIES: series(type, (1..log_terms).map { |n| Rational((-1)**(n + 1), n) }),
                     SIN_SERIES: series(type, taylor(1, circle_terms)),
                     COS_SERIES: series(type, taylor(0, circle_terms)))
      end

      def taylor(first, terms) = Array.new(terms) { |n| Rational((-1)**n, (1..(first + (2 * n))).inject(1, :*)) }

      # Horner's rule in +x+, with exact literals.
      def series(type, coefficients)
        literals = coefficients.map { |number| "#{format("%a", number.to_f)}#{"f" if type == :float}" }
        literals.reverse.inject { |sum, term| "fma(#{sum}, x, #{term})" }
      end
    end
    private_constant :Philox

    class << self
      # Uniform random numbers: reals in [0, 1), or integers over their type's whole range.
      # A seed gives the same bits on every device.
      # @param type [Symbol] +:float+, +:double+, +:int+, +:uint+, +:long+ or +:ulong+
      # @param seed [Integer] 64 bits; by default a new one
      # @param counter [Integer] 128 bits: the 16-byte block of the seed's stream to start at
      # @return [NDArray]
      def random(*shape, type: :float, seed: nil, counter: 0, context: OpenCL.context)
        if Types::SIZES[Types.check(type)] < 4
          raise TypeError, "random makes types of 32 or 64 bits, not #{type.inspect}; cast them"
        end

        Philox.fill(Runtime.for(context), empty(*shape, type:, context:), :uniform, seed, counter)
      end

      # Normal random numbers of mean 0 and deviation 1. Takes the keywords of {random}.
      # @return [NDArray]
      def normal(*shape, type: :float, seed: nil, counter: 0, context: OpenCL.context)
        raise TypeError, "normal makes :float or :double, not #{type.inspect}" unless Types.real?(type)

        Philox.fill(Runtime.for(context), empty(*shape, type:, context:), :normal, seed, counter)
      end
    end
  end
end
