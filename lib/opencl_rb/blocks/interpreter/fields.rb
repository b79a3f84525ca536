# frozen_string_literal: true

module OpenCL
  module Blocks
    module Interpreter
      # A struct as it was read. An assignment to a field also goes to where it was read from.
      class Fields
        def initialize(layout, values, &change)
          @layout = layout
          @values = values
          @change = change
          values.each_key do |name|
            define_singleton_method(name) { self[name] }
            define_singleton_method(:"#{name}=") { |value| self[name] = value }
          end
        end

        def [](name)
          element, lengths = field(name)
          return Elements.shown(element, @values[name]) { |change| update(name, &change) } if lengths.empty?

          items = @values[name].flatten(lengths.size - 1)
          Elements.new(name.name, element, items, lengths) { update(name) { nested(items, lengths) } }
        end

        def []=(name, value)
          element, lengths = field(name)
          items = lengths.inject([value]) { |rows, _| rows.flat_map(&:to_a) }.map { Elements.stored(element, _1) }
          update(name) { lengths.empty? ? items.first : nested(items, lengths) }
        end

        def dup = Fields.new(@layout, to_h)
        def to_h = @values.dup
        def inspect = "#<#{@layout.name} #{@values}>"

        private

        def field(name) = @layout.fields[name] || raise(KeyError, "#{@layout.name} has no #{name}")

        def nested(items, lengths) = lengths.drop(1).reverse.inject(items) { _1.each_slice(_2).to_a }

        def update(name)
          raise TypeError, "this struct is a copy" unless @change

          change = ->(values) { values.merge(name => yield(values[name])) }
          @values = change.call(@values)
          @change.call(change)
        end
      end
    end
  end
end
