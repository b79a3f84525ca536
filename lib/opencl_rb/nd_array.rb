# frozen_string_literal: true

module OpenCL
  # An N-dimensional array on the device. Operations are lazy: a whole expression is compiled to as few kernels as
  # pays when its values are needed, and never sees a later write to its inputs. See docs/arrays.md.
  #
  # @!attribute [r] shape
  #   @return [Array<Integer>]
  # @!attribute [r] type
  #   @return [Symbol] an integer type, +:bool+, +:half+, +:float+, +:double+, +:cfloat+ or +:cdouble+
  # @!method size
  #   @return [Integer] the count of elements
  # @!method ndim
  #   @return [Integer] the count of axes
  # @!method lazy?
  #   Whether it is an expression that has not run yet.
  # @!method contiguous?
  #   Whether its elements lie in row-major order, without gaps.
  # @!method eval
  #   Starts the expression's kernels, if they have not run. Does not wait.
  #   @return [self]
  # @!method to_source
  #   @return [String] the OpenCL C of the kernels that compute it
  class NDArray
    Arrays = Native::Arrays
    Shapes = Native::Shapes
    Types = Native::Types
    private_constant :Arrays, :Shapes, :Types
    private_class_method :new

    class << self
      # Evaluates several arrays together, so that what they share is computed once. Does not wait.
      # @return [Array<NDArray>] the arrays
      def eval(*arrays)
        Arrays.eval(arrays) or by_context(arrays).each { |group| Arrays.eval(group) }
        arrays
      end

      # @return [String] as {#explain}, for arrays that are evaluated together
      def explain(*arrays) = by_context(arrays).map { |group| Arrays.explain(group) }.join

      # @return [Array<NDArray>] each as it is, or made from its data, in the context of the first to be an array
      def wrap(*values)
        context = values.grep(NDArray).first&.context || OpenCL.context
        values.map { |value| Runtime.for(context).array(value) }
      end

      # Whether kernels may trade the last bits of reals for speed. It holds for all that is evaluated from now on.
      def fast_math? = Arrays.is_fast_math

      # @param is_on [Boolean]
      def fast_math=(is_on)
        Arrays.set_fast_math(Check.choice(is_on, { true => true, false => false }, "fast_math"))
      end

      private

      def by_context(arrays)
        each = Check.list(arrays, "arrays").each { |array| Check.instance(array, NDArray, "each array") }
        each.group_by { |array| Arrays.keeper(array) }.values
      end
    end

    # @return [Context]
    def context = runtime.context

    alias length size
    alias dtype type

    def empty? = size.zero?

    # @return [String] the kernels that {#eval} would run, with the operations in each and the bytes that it moves
    def explain = Arrays.explain([self])

    # @return [Buffer] the elements in row-major order: its own memory, or a copy for a view of a part
    def buffer = Arrays.is_whole(self) ? memory(is_for_user: true).first : dup.buffer

    # How a kernel takes it as an argument.
    # @return [Buffer]
    def to_opencl_buffer(writable:)
      return buffer if !writable || Arrays.is_whole(self)

      raise ArgumentError, "got a view of a part of an array, which a kernel cannot write through; " \
                           "pass its dup, and then assign that to the part"
    end

    # Blocks.
    # @return [Array] nested by dimension
    def to_a
      values = with_buffer { |memory, offset| memory.to_a(offset:, size:) }
      values.map! { |value| value != 0 } if type == :bool
      values.map! { |parts| Complex(*parts) } if Types.complex?(type)
      Shapes.nest(values, shape)
    end

    # Yields each element in row-major order, as Numo does. {#unstack} gives the rows. Blocks.
    # @return [self, Enumerator]
    def each(&) = block_given? ? tap { flatten.to_a.each(&) } : enum_for(:each) { size }

    # Its values, for Rails. Blocks.
    # @return [Array, Numeric, Boolean] nested by dimension
    def as_json(*) = ndim.zero? ? item : to_a

    # @return [String] its values
    def to_json(...) = as_json.to_json(...)

    # Blocks.
    # @return [String] the elements' bytes in row-major order
    def to_binary = with_buffer { |memory, offset| memory.read(offset:, size:) }

    # @return [Numo::NArray] a copy of the same shape; +Numo::Bit+ for booleans, and +Numo::SFloat+ for halves
    def to_numo
      return cast(:float).to_numo if type == :half

      type == :bool ? Native.to_numo(:uchar, shape, to_binary).ne(0) : Native.to_numo(type, shape, to_binary)
    end

    # @return [Numeric, Boolean] the only element
    def item
      size == 1 ? to_a.flatten.first : raise(ArgumentError, "item needs one element, and this array has #{size}")
    end

    # @return [NDArray] a contiguous copy
    def dup = Arrays.copy(self)
    alias copy dup

    # @return [NDArray] as {#dup}
    def clone(freeze: nil) = freeze ? dup.freeze : dup

    # A frozen array refuses assignment, and so do its views.
    def freeze = self.eval.then { super() }

    # Whether the shapes and all elements are equal. {#eq} compares element by element.
    def ==(other) = same_as?(other) || Arrays.note_test(false, other)

    # The opposite of {#==}. {#ne} compares element by element.
    def !=(other) = Arrays.note_test(!same_as?(other), other)

    # False, as for any object. +~+ negates element by element.
    def ! = Arrays.note_test(false, self)

    protected

    # In a type that sums and quotients can be taken in.
    def as_inexact = cast(Types.inexact?(type) ? Types.accumulator(type) : runtime.real)

    # Yields a buffer with the elements in row-major order, and their offset in it.
    def with_buffer(&)
      return yield(*memory(is_for_user: false)) if contiguous?

      dup.with_buffer do |copy, offset|
        yield copy, offset
      ensure
        copy.release
      end
    end

    private

    def runtime = Arrays.keeper(self)

    # What was computed from {#as_inexact}, as halves again if these are.
    def cast_back(result) = type == :half && result.is_a?(NDArray) ? result.cast(:half) : result

    # A Ruby value where no axis is left.
    def result(array, keepdims) = keepdims || array.ndim.positive? ? array : array.item

    def memory(is_for_user:)
      element = ElementType.for(Types.storage(type))
      memory, offset = Arrays.memory(self, element, is_for_user)
      [memory.is_a?(Buffer) ? memory : Factory.make(Buffer, context, memory, element), offset]
    end

    def same_as?(other)
      return to_a == other if other.is_a?(Array)

      other.is_a?(NDArray) && shape == other.shape &&
        (other.context.equal?(context) ? eq(other).all? : to_a == other.to_a)
    end

    def companion(other) = runtime.array(other)

    # The same; but Ruby's own reals take this array's precision, as a single Float does.
    def alike(other)
      array = companion(other)
      is_ruby_data = (other in Array | Numeric) && Types.inexact?(type) && !Types.complex?(array.type)
      is_ruby_data ? array.cast(Types.part(type)) : array
    end
  end
end

%w[
  types runtime creation arithmetic shaping rearranging indexing reductions scans sorting selection random
  matmul fourier files custom blocks printing
].each { |part| require_relative "nd_array/#{part}" }
require_relative "linalg"
