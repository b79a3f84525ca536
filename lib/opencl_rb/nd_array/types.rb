# frozen_string_literal: true

module OpenCL
  class NDArray
    class << self
      # @return [Hash] its +:type+, +:kind+ and +:bits+; for numbers +:min+ and +:max+; and for reals, or the parts of
      #   complex numbers, +:epsilon+ and +:smallest_normal+
      def type_info(type) = Types.info(type)

      # @param types [Array<Symbol, NDArray>]
      # @return [Symbol] the type that operands of these meet in
      def result_type(*types) = Types.promote(types.map { |type| type.is_a?(NDArray) ? type.type : type })

      # Whether an operation on the two gives +to+.
      def can_cast?(from, to) = result_type(from, to) == result_type(to)
    end
  end
end
