# frozen_string_literal: true

module OpenCL
  class NDArray
    # Gives the extension a reduction or a scan: one of its own by name, or a snippet with its identity.
    module Folds
      module_function

      # Axes may come as arguments or as the keyword.
      def axes(arguments, keyword)
        raise ArgumentError, "pass axes as arguments or as axis:, and not both" if keyword && !arguments.empty?

        arguments.empty? || arguments == [nil] ? keyword : arguments
      end

      def axis(argument, keyword) = argument.nil? ? keyword : axes([argument], keyword).first

      def lazy_reduce(array, fold, axis, keepdims) = Arrays.reduce(array, fold, Shapes.axes(axis, array.ndim), keepdims)

      def reduce(array, fold, axis, keepdims)
        axis.nil? && !keepdims ? Arrays.total(array, fold) : result(lazy_reduce(array, fold, axis, keepdims), keepdims)
      end

      # A Ruby value where no axis is left.
      def result(array, keepdims) = keepdims || array.ndim.positive? ? array : array.item

      def scan(array, fold, axis, exclusive)
        Arrays.scan(array, fold, axis && Shapes.axis(axis, array.ndim), exclusive)
      end
    end
    private_constant :Folds
  end
end
