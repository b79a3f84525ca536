# frozen_string_literal: true

module OpenCL
  # Matrix products on buffers by CLBlast, where it is installed.
  module BLAS
    class << self
      def available? = Native::Buffer.has_clblast

      # Sets +product+ to +left+ times +right+, all row-major and of +:float+ or +:double+. Does not wait.
      # @param sizes [Array(Integer, Integer, Integer)] the rows, the inner size and the columns
      # @return [Buffer] +product+
      def multiply(left, right, product, sizes:)
        buffers = [left, right, product].each { |buffer| Check.instance(buffer, Buffer, "each matrix") }
        types = buffers.map(&:type).uniq
        unless types in [:float] | [:double]
          raise TypeError, "the matrices must be all :float or all :double, not #{types}"
        end
        if product.shares_memory?(left) || product.shares_memory?(right)
          raise ArgumentError, "the product needs memory of its own"
        end

        sizes = Check.sizes(sizes, "sizes:").map { |size| Check.positive(size, "each size") }
        Native::Buffer.multiply(Route.for(product.context), buffers, sizes, types == [:double])
        product
      end
    end
  end
end
