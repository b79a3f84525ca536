# frozen_string_literal: true

module OpenCL
  module Blocks
    module Interpreter
      # What a number comes to in one of the device's types.
      module Numbers
        BITS = { char: 8, short: 16, int: 32, long: 64 }.freeze
        PARTS = { cfloat: :float, cdouble: :double }.freeze

        module_function

        def stored(type, value)
          is_truth = value in true | false
          fits = type == :bool ? is_truth : value.is_a?(Integer) || (value.is_a?(Float) && real?(type))
          fits ? cast(type, value) : raise(TypeError, "#{value.inspect} does not fit a :#{type} element")
        end

        def complex(type, value)
          Complex(*(value.is_a?(Complex) ? value.rect : [value, 0]).map { |part| stored(PARTS[type], part) })
        end

        # An integer wraps, and a real saturates.
        def cast(type, value)
          value = value ? 1 : 0 if value in true | false
          return !value.zero? if type == :bool
          return type == :double ? value.to_f : single(value) if real?(type)

          range = range_of(type)
          return ((value - range.first) % range.size) + range.first if value.is_a?(Integer)

          value.nan? ? 0 : value.clamp(range).to_i
        end

        def real?(type) = %i[float double].include?(type)

        def single(value) = [value].pack("f").unpack1("f")

        def range_of(type)
          size = 1 << Check.choice(type.name.delete_prefix("u").to_sym, BITS, "the type")
          type.start_with?("u") ? 0..(size - 1) : (-size / 2)..((size / 2) - 1)
        end
      end
    end
  end
end
