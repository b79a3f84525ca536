# frozen_string_literal: true

module OpenCL
  # An N-dimensional array on the device. Arithmetic is lazy: an expression runs as one kernel when
  # its values are needed, and never sees a later write to its inputs. See docs/arrays.md.
  class NDArray
    private_class_method :new
    NEW = ->(runtime, shape, contents, type) { new(runtime, shape, contents, type) }
    private_constant :NEW

    # @return [Array<Integer>]
    attr_reader :shape
    # @return [Symbol] an integer type, +:float+, +:double+ or +:bool+
    attr_reader :type

    # +contents+ is a View, or an Expression that is yet to run.
    def initialize(runtime, shape, contents, type = contents.type)
      @runtime = runtime
      @shape = shape
      @type = type
      @contents = contents
    end

    # @return [Context]
    def context = @runtime.context

    # @return [Integer] the count of elements
    def size = shape.inject(1, :*)

    # @return [Integer] the count of axes
    def ndim = shape.size

    def empty? = shape.include?(0)

    # Whether it is an expression that has not run yet.
    def lazy? = !@contents.is_a?(View)

    # Whether its elements lie in row-major order, without gaps.
    def contiguous? = lazy? || @contents.contiguous?

    # Starts the expression's kernel, if it has not run. Does not wait.
    # @return [self]
    def eval
      view
      self
    end

    # @return [Buffer] the elements in row-major order: its own memory, or a copy for a view of a part
    def buffer = view.whole? ? view.buffer : dup.buffer

    # How a kernel takes it as an argument.
    # @return [Buffer]
    def to_opencl_buffer(writable:)
      return buffer if !writable || view.whole?

      raise ArgumentError, "got a view of a part of an array, which a kernel cannot write through; pass its dup"
    end

    # Blocks.
    # @return [Array] nested by dimension
    def to_a
      values = with_buffer { |memory, offset| memory.to_a(offset:, size:) }
      values.map! { |value| value != 0 } if type == :bool
      ndim.zero? ? values : Shapes.nest(values, shape)
    end

    # Blocks.
    # @return [String] the elements' bytes in row-major order
    def to_binary = with_buffer { |memory, offset| memory.read(offset:, size:) }

    # @return [Numo::NArray] a copy of the same shape; +Numo::Bit+ for booleans
    def to_numo
      NumoBridge.import(Types.storage(type), shape, to_binary).then { |array| type == :bool ? array.ne(0) : array }
    end

    # @return [Numeric, Boolean] the only element
    def item
      size == 1 ? [to_a].flatten.first : raise(ArgumentError, "item needs one element, and this array has #{size}")
    end

    # @return [String] the OpenCL C of the kernel that computes it
    def to_source = @runtime.mapper.source(momentary_expression, shape)

    # @return [NDArray] a contiguous copy
    def dup = lazy? ? derive(shape, @contents) : derive(shape, @runtime.mapper.copy(@contents))
    alias copy dup

    # @return [NDArray] as {#dup}
    def clone(freeze: nil) = freeze ? dup.freeze : dup

    # A frozen array refuses assignment.
    def freeze = self.eval.then { super() }

    # Whether the shapes and all elements are equal. {#eq} compares element by element.
    def ==(other)
      return to_a == other if other.is_a?(Array)

      other.is_a?(NDArray) && shape == other.shape &&
        (other.context.equal?(context) ? eq(other).all? : to_a == other.to_a)
    end

    protected

    attr_reader :runtime

    def view
      pending = @contents
      return pending if pending.is_a?(View)

      result = @runtime.mapper.evaluate(pending, @type, @shape)
      # Another thread may have got there first, and written to its result since.
      @contents.equal?(pending) ? @contents = result : @contents
    end

    # What a lazy value is built from.
    def expression = @contents.node

    # The same for use at once, which needs no guard against later writes.
    def momentary_expression = @contents.is_a?(View) ? @contents.unguarded_leaf : @contents

    # Yields a buffer with the elements in row-major order, and their offset in it.
    def with_buffer
      return yield view.buffer, view.offset if contiguous?

      copy = dup.view.buffer
      yield copy, 0
    ensure
      copy&.release
    end

    private

    def derive(shape, contents, type = contents.type) = NEW.call(@runtime, shape, contents, type)

    def from_view(view) = derive(view.shape, view)

    # An NDArray of this context, from one or from an Array.
    def companion(other)
      return NDArray.from(other, context:) unless other.is_a?(NDArray)

      other.runtime.equal?(@runtime) ? other : raise(ArgumentError, "the arrays belong to different contexts")
    end
  end
end

%w[
  types shapes operations runtime creation arithmetic shaping indexing reductions scans sorting
  selection random matmul custom printing
].each { |part| require_relative "nd_array/#{part}" }
