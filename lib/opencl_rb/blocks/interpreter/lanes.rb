# frozen_string_literal: true

module OpenCL
  module Blocks
    module Interpreter
      # A vector. One that was read from memory passes an assignment to a lane on to there.
      class Lanes
        include Enumerable

        def initialize(values, type = nil, &change)
          @values = values
          @type = type
          @change = change
        end

        %i[+ - * /].each do |operator|
          define_method(operator) do |other|
            others = other.is_a?(Numeric) ? [other] * size : other.to_a
            raise ArgumentError, "a vector of #{size} does not go with one of #{others.size}" if others.size != size

            Lanes.new(@values.zip(others).map { |pair| pair.inject(operator) })
          end
        end

        %i[x y z w].each_with_index do |name, lane|
          define_method(name) { @values.fetch(lane) }
          define_method(:"#{name}=") { |value| self[lane] = value }
        end

        def []=(lane, value)
          @values.fetch(lane)
          raise TypeError, "a vector does not change" unless @change

          @change.call(->(values) { values.dup.tap { _1[lane] = Numbers.stored(@type, value) } })
        end

        def [](lane, *length) = lane.is_a?(Integer) && length.empty? ? @values.fetch(lane) : @values[lane, *length]
        def each(&) = block_given? ? tap { @values.each(&) } : @values.each
        def map(&) = block_given? ? Lanes.new(@values.map(&)) : @values.map
        def size = @values.size
        def last = @values.last
        def reverse = @values.reverse
        def to_a = @values.dup
        alias to_ary to_a

        def coerce(number) = [Lanes.new([number] * size), self]
        def ==(other) = other.respond_to?(:to_ary) && @values == other.to_ary
        def -@ = map(&:-@)
        def abs = map(&:abs)
        def sum = inject(:+)
        def dot(other) = (self * other).sum
        alias inner_product dot

        def norm = Math.sqrt(dot(self))
        alias magnitude norm

        def normalize = self / norm

        def cross(other)
          Lanes.new([(y * other.z) - (z * other.y), (z * other.x) - (x * other.z), (x * other.y) - (y * other.x)])
        end

        def inspect = "vector(#{@values.map(&:inspect).join(", ")})"
        alias to_s inspect
      end
    end
  end
end
