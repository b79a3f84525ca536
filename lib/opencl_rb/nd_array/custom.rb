# frozen_string_literal: true

module OpenCL
  class NDArray
    # An operation from a user's snippet of OpenCL C: an expression, or statements that +return+.
    # In it, +T+ is the first parameter's type.
    class Operation
      private_class_method :new

      def initialize(snippet, preamble, type)
        Loader.load_machinery
        @snippet = Native::Source.without_comments(snippet, "a snippet").strip.delete_suffix(";")
        @snippet += ";" if @snippet.match?(/\breturn\b/)
        @preamble = Check.string(preamble, "preamble:")
        @type = type && Types.check(type)
      end

      # @return [Proc]
      def to_proc = method(:call).to_proc

      def inspect = "#<#{self.class} #{@snippet.lines.first&.strip}>"

      private

      def function(type, parameters) = [@snippet, @preamble, parameters.keys.map(&:to_s), parameters.values, type]
    end

    # @see NDArray.elementwise
    class Elementwise < Operation
      Factory.offer(method(:new))

      def initialize(snippet, parameters, preamble, type)
        super(snippet, preamble, type)
        @parameters = parameters.is_a?(Hash) ? parameters : untyped(parameters)
        @parameters = @parameters.to_h do |name, declared|
          raise ArgumentError, "#{name.inspect} is not a C identifier" unless name.to_s.match?(/\A[A-Za-z_]\w*\z/)

          [name, declared && Types.check(declared)]
        end
      end

      # @return [NDArray] lazy, and fused with its operands and with what uses it
      def call(*arguments)
        if arguments.size != @parameters.size
          raise ArgumentError, "wrong number of arguments (given #{arguments.size}, expected #{@parameters.size})"
        end

        array = arguments.grep(NDArray).first or raise ArgumentError, "at least one argument must be an NDArray"
        arguments = arguments.zip(@parameters.values).map do |argument, type|
          argument.is_a?(Array) ? Arrays.keeper(array).operand(argument, type) : argument
        end
        parameters, common = parameter_types(array, arguments)
        Arrays.call_snippet(array, function(@type || common, parameters), arguments)
      end

      private

      def untyped(names) = Check.instance(names, Array, "parameters").to_h { |name| [name, nil] }

      def parameter_types(array, arguments)
        undeclared = arguments.select.with_index { |_, index| @parameters.values[index].nil? }
        undeclared = @parameters.values.map { |type| array.cast(type) } if undeclared.empty?
        common = Arrays.common_type(array, undeclared)
        [@parameters.transform_values { |type| type || common }, common]
      end
    end

    # What reductions and scans share: a snippet over +a+ and +b+ or a block, and its identity.
    class Combination < Operation
      def initialize(snippet, block, identity, preamble, type)
        raise ArgumentError, "pass a block or a snippet of C, and not both" if snippet && block

        @definition = block && Blocks.define(nil, block, nil)
        super(block ? @definition.summary : snippet, preamble, type)
        @identity = identity
        @has_built = {}
      end

      private

      # Its first result for a type is computed at once, so that a mistake in the snippet raises here.
      # @yield [array, fold]
      def run(array)
        array = Check.instance(array, NDArray, "the argument").cast(@type || array.type)
        raise TypeError, "cast the booleans to a number type first" if array.type == :bool
        raise TypeError, "for complex numbers, pass a snippet of C" if @definition && Types.complex?(array.type)

        type = array.type == :half ? :float : array.type
        combine = function(type, { a: type, b: type })
        combine[0, 2] = Native::Blocks.combination(Arrays.keeper(array), @definition.closure, type) if @definition
        result = yield array, [combine, @identity]
        @has_built[array.type] ||= !result.eval.nil?
        result
      end
    end
    private_constant :Combination

    # @see NDArray.reduction
    class Reduction < Combination
      Factory.offer(method(:new))

      # @return [NDArray, Numeric] as {NDArray#sum} does
      def call(array, axis: nil, keepdims: false)
        result = run(array) { |operand, fold| Arrays.lazy_reduce(operand, fold, axis, keepdims) }
        keepdims || result.ndim.positive? ? result : result.item
      end
    end

    # @see NDArray.scan
    class Scan < Combination
      Factory.offer(method(:new))

      # @return [NDArray] as {NDArray#cumsum} does
      def call(array, axis: nil, exclusive: false)
        run(array) { |operand, fold| Arrays.scan(operand, fold, axis, exclusive) }
      end
    end

    class << self
      # @example
      #   lerp = NDArray.elementwise("a + t * (b - a)", %i[a b t])
      # @param parameters [Array<Symbol>, Hash{Symbol => Symbol}] their names, or names and types
      # @param type [Symbol] the result's; by default the arguments' common type
      # @param preamble [String] functions and macros that the snippet uses
      # @return [Elementwise]
      def elementwise(snippet, parameters, type: nil, preamble: "")
        Factory.make(Elementwise, snippet, parameters, preamble, type)
      end

      # @example
      #   NDArray.reduction(identity: 0) { |a, b| a.gcd(b) }
      # @param snippet [String] or a block: combines +a+ and +b+; must be associative and commutative
      # @return [Reduction]
      def reduction(snippet = nil, identity:, type: nil, preamble: "", &block)
        Loader.load_machinery if block
        Factory.make(Reduction, snippet, block, identity, preamble, type)
      end

      # @param snippet [String] or a block: combines +a+ with the later +b+; must be associative
      # @return [Scan]
      def scan(snippet = nil, identity:, type: nil, preamble: "", &block)
        Loader.load_machinery if block
        Factory.make(Scan, snippet, block, identity, preamble, type)
      end
    end
  end
end
