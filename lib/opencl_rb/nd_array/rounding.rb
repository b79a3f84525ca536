# frozen_string_literal: true

module OpenCL
  class NDArray
    # Rounds to decimal places.
    module Rounding
      class << self
        def to_digits(array, digits)
          digits = digits.clamp(-400, 400)
          return NDArray.complex(array.real.round(digits), array.imag.round(digits)) if Types.complex?(array.type)
          return reals(array.cast(Types.accumulator(array.type)), digits).cast(array.type) if Types.real?(array.type)

          digits.positive? ? array.round : integers(array, 10**-digits)
        end

        private

        # A power of ten may overflow where its product would not, so a large one is applied in two steps.
        def reals(array, digits)
          first = digits.abs.clamp(0, Math.log10(Types.largest(array.type)).floor)
          powers = [first, (digits.abs - first).clamp(0, first)].reject(&:zero?).map { |power| (10**power).to_f }
          up, down = digits.positive? ? %i[* /] : %i[/ *]
          size = array.abs
          whole = powers.inject(size, up).round
          # The product may have fallen just short of a half that the number itself reaches.
          rounded = powers.inject(whole + (powers.inject(whole + 0.5, down) <= size), down).copysign(array)
          (whole < 0.5 / Types.epsilon(array.type)).where(rounded, array)
        end

        def integers(array, unit)
          return array * 0 if unit > 2 * Types.info(array.type).fetch(:max, 1)

          size = array.signbit.where(-array.cast(:ulong), array.cast(:ulong))
          rest = unit < 2**64 ? size % unit : size
          rounded = size - rest + ((rest >= unit / 2).cast(:ulong) * (unit % (2**64)))
          array.signbit.where(-rounded, rounded).cast(array.type)
        end
      end
    end
    private_constant :Rounding
  end
end
