# frozen_string_literal: true

module OpenCL
  class NDArray
    class << self
      # Reads a .npy, .npz or .safetensors file, a piece at a time.
      # @param real [Symbol] +:half+, +:float+ or +:double+: the precision to give reals and complex numbers
      # @raise [FileFormatError] if it is damaged, or holds what no array can
      # @return [NDArray, Hash{String => NDArray}] an array from .npy; from the others, their arrays by name
      def load(path, real: nil, context: OpenCL.context)
        runtime = Runtime.for(context)
        real &&= Arrays.supported(runtime, real)
        raise ArgumentError, "real: must be :half, :float or :double, not :#{real}" if real && !Types.real?(real)

        Arrays.load(runtime, path, real)
      end

      # Writes named arrays to an .npz or .safetensors file. An old file stays whole unless all is written.
      # @example
      #   NDArray.save("model.safetensors", "weights" => weights, "bias" => bias)
      # @param compress [Boolean] for .npz
      # @return [void]
      def save(path, arrays = {}, compress: false, **more)
        return arrays.save(path) if arrays.is_a?(NDArray) && more.empty? && !compress

        named = Check.instance(arrays, Hash, "the arrays").to_a + more.to_a
        names = named.map { |name, _| Check.string(name, "a name") }
        twice, = names.tally.find { |_, count| count > 1 }
        raise ArgumentError, "#{twice.inspect} names two arrays" if twice

        values = wrap(*named.map(&:last))
        context = values.first&.context || OpenCL.context
        Arrays.save(Runtime.for(context), path, names, values, compress)
      end

      # For Marshal. The array goes to the default context.
      def _load(bytes) = OpenCL.context.then { |context| Arrays.restore(Runtime.for(context), bytes) }
    end

    # Writes it to an .npy file. An old file stays whole unless all is written.
    # @return [self]
    def save(path) = tap { Arrays.save(runtime, path, nil, [self], false) }

    # For Marshal: the bytes of its .npy file.
    def _dump(_depth) = Arrays.dump(self)
  end
end
