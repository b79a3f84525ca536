# frozen_string_literal: true

module OpenCL
  class NDArray
    # Each element from its indices, by a block that is compiled. See docs/ruby-kernels.md.
    # @example
    #   NDArray.build(3, 3) { |row, column| row == column ? 1.0 : 0.0 }
    # @param shape [Array<Integer>] and after it, perhaps, a String in the block's place
    # @param type [Symbol] by default that of the block's value
    # @param real [Symbol] +:float+ or +:double+: the type of Floats that meet no array
    # @return [NDArray] lazy, and fused with what uses it
    def self.build(*shape, type: nil, real: nil, binding: nil, context: OpenCL.context, &block)
      runtime = Runtime.for(context)
      closure = Blocks.define((shape.pop if shape.last.is_a?(String)), block, real, binding).closure
      runtime.by_block(type) { |own| Native::Blocks.build(runtime, closure, Shapes.check(shape), own) }
    end

    # Each element from this array's and the others', which broadcast. Takes the keywords of {.build}.
    # @example
    #   a.map(b) { |x, y| x < 0 ? y : x }
    # @param others [Array<NDArray, Array, Numeric>] and after them, perhaps, a String in the block's place
    # @return [NDArray] lazy, and fused with its operands and with what uses it
    def map(*others, type: nil, real: nil, binding: nil, &block)
      closure = Blocks.define((others.pop if others.last.is_a?(String)), block, real, binding).closure
      operands = others.map { |other| (other in Array | NDArray | Buffer) ? companion(other) : other }
      result = runtime.by_block(type) { |own| Native::Blocks.map(closure, [self, *operands], own) }
      type || result.type != :float || operands.grep(NDArray).any? { _1.type == :float } ? result : cast_back(result)
    end
  end
end
