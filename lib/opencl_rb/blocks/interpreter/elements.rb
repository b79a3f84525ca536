# frozen_string_literal: true

module OpenCL
  module Blocks
    module Interpreter
      # Memory on the host, or a row of it. +values+ are as {Buffer#to_a} gives them, and nil until they are written.
      class Elements
        include Enumerable

        class << self
          # What a block sees of a stored value. +change+ gets a Proc from what is stored now to what should be.
          def shown(element, value, &change)
            return Fields.new(element, value, &change) if value.is_a?(Hash)

            value.is_a?(Array) ? Lanes.new(value, element.scalar, &change) : value
          end

          def stored(element, value)
            return Numbers.stored(:bool, value) if element == :bool
            return Numbers.complex(element, value) if Numbers::PARTS.key?(element)
            return Check.instance(value, Fields, "a struct's value").to_h unless element.scalar
            return Numbers.stored(element.scalar, value) if element.lanes == 1
            raise ArgumentError, "a #{element.name} takes #{element.lanes} values" if value.size != element.lanes

            value.to_a.map { |lane| Numbers.stored(element.scalar, lane) }
          end
        end

        attr_reader :shape

        # @yield after each write
        def initialize(name, element, values, shape, place = [0, 0], &written)
          @name = name
          @element = element
          @values = values
          @shape = shape
          @start, @depth = place
          @written = written
        end

        def [](*indices)
          start = start_of(indices, "read")
          if indices.size < ndim
            place = [start, @depth + indices.size]
            return Elements.new(@name, @element, @values, shape.drop(indices.size), place, &@written)
          end

          value = @values[start]
          raise Error, "#{@name}#{indices} is read before it is written, and could hold anything" if value.nil?

          Elements.shown(@element, value) { |change| put(start, change.call(@values[start])) }
        end
        alias at []

        def []=(*indices, value)
          raise ArgumentError, "#{@name} takes #{ndim} indices, not #{indices.size}" if indices.size != ndim

          put(start_of(indices, "wrote"), Elements.stored(@element, value))
        end

        def ndim = shape.size
        def size = shape.inject(1, :*)
        alias length size

        def empty? = size.zero?
        def first(*count) = count.empty? ? self[0] : super
        def last(*count) = count.empty? ? self[-1] : to_a.last(*count)
        def each = block_given? ? tap { each_index { |at| yield self[at] } } : to_enum(:each)
        def each_index(&) = shape.first.times(&)
        def fill(value = nil) = tap { each_index { |at| self[at] = block_given? ? yield(at) : value } }
        def map! = fill { |at| yield self[at] }
        def reverse = to_a.reverse
        def to_ary = to_a
        def dup = to_a

        def inspect
          shown = [*@values[@start, [size, 20].min].map(&:inspect), *("..." if size > 20)]
          "#<#{@name} #{shape} [#{shown.join(", ")}]>"
        end

        private

        def put(at, value)
          @values[at] = value
          @written&.call
        end

        def start_of(indices, verb)
          raise ArgumentError, "#{@name} takes #{ndim} indices, not #{indices.size}" if indices.size > ndim

          rows = indices.zip(shape).each_with_index.inject(0) do |before, ((index, side), axis)|
            (before * side) + WorkItem.position(index, side, [@name, verb, @depth + axis, @depth + ndim])
          end
          @start + (rows * shape.drop(indices.size).inject(1, :*))
        end
      end
    end
  end
end
