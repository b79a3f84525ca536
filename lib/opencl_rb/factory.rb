# frozen_string_literal: true

module OpenCL
  # Makes the objects that users may not. Each such class offers its private +new+ here.
  module Factory
    @constructors = {}.compare_by_identity

    class << self
      def offer(constructor) = @constructors[constructor.receiver] = constructor

      def constructor(product) = @constructors.fetch(product)

      def make(product, ...) = constructor(product).call(...)
    end
  end
  private_constant :Factory
end
