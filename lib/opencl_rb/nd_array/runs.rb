# frozen_string_literal: true

module OpenCL
  class NDArray
    # The runs of equal elements that a vector has once it is sorted.
    class Runs
      def initialize(vector, needs_order)
        @order = order_of(vector) if needs_order || Types.complex?(vector.type)
        @sorted = @order ? vector.take(@order).eval : vector.sort
        @starts = NDArray.ones_like(vector, type: :bool)
        @starts[1..] = @sorted[1..].ne(@sorted[...-1]) & ~@sorted[...-1].isnan if vector.size > 1
        @positions = @starts.nonzero
      end

      def values = @sorted.take(@positions).eval

      def index = @order.take(@positions)

      def inverse = NDArray.empty_like(@order).tap { |places| places[@order] = @starts.cumsum - 1 }

      def counts = @positions.diff(append: @sorted.size)

      private

      # Complex numbers go by their real parts, and then by their imaginary ones.
      def order_of(vector)
        return vector.argsort unless Types.complex?(vector.type)

        first = vector.imag.argsort
        first.take(vector.isnan.where(Float::NAN, vector.real).take(first).argsort)
      end
    end
    private_constant :Runs
  end
end
