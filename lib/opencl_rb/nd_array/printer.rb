# frozen_string_literal: true

module OpenCL
  class NDArray
    # Lays an array's first rows out as Numo does.
    class Printer
      COLUMNS = 80
      ROWS = 20

      def initialize(array)
        @array = array
        @outer = array.shape[...-1]
      end

      def to_s
        return show(@array.item) if @array.ndim.zero?
        return "[]" if @array.empty?

        count = Shapes.count(@outer)
        lines = Array.new([count, ROWS].min) { |number| line(coordinates(number)) }
        "#{lines.join(", \n")}#{", \n ..." if count > ROWS}"
      end

      private

      def coordinates(number) = Shapes.strides(@outer).zip(@outer).map { |stride, side| number / stride % side }

      def line(place)
        opening = place.reverse.take_while(&:zero?).size + 1
        closing = place.zip(@outer).reverse.take_while { |index, side| index == side - 1 }.size + 1
        values = @array[*place, 0...[@array.shape.last, COLUMNS / 2].min].to_a.map { |value| show(value) }
        "#{fitted(("[" * opening).rjust(@array.ndim), values)}#{"]" * closing}"
      end

      def fitted(start, values)
        width = start.size
        shown = values.take_while { |text| (width += text.size + 2) <= COLUMNS - 4 }
        "#{start}#{[*shown, *("..." if shown.size < @array.shape.last)].join(", ")}"
      end

      def show(value)
        case value
        when Float then format("%g", value).downcase
        when Complex then format("%g%+gi", *value.rect).downcase
        else Types.fit(value, @array.type).to_s
        end
      end
    end
    private_constant :Printer
  end
end
