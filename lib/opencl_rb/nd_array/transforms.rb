# frozen_string_literal: true

module OpenCL
  class NDArray
    # Gives the extension Fourier transforms, with NumPy's lengths and scaling.
    module Transforms
      # The power of the length that a forward transform is divided by. An inverse takes the rest.
      NORMS = { backward: 0, ortho: 0.5, forward: 1 }.freeze
      OPPOSITES = { backward: :forward, ortho: :ortho, forward: :backward }.freeze

      module_function

      def along(array, kind, length, axis, norm)
        axis = Shapes.axis(axis, array.ndim)
        side = array.shape[axis]
        length = length.nil? ? (kind == :irfft && [2 * (side - 1), 0].max) || side : Check.positive(length, "n:")
        power = Check.choice(norm, NORMS, "norm:")
        Arrays.fft(array, axis, length, kind, length.to_f**(kind.start_with?("i") ? power - 1 : -power))
      end

      # The last axis takes +kind+, and the others the complex transform in its direction.
      def across(array, kind, shape, axes, norm)
        lengths = shape && Check.list(shape, "shape:")
        axes = Shapes.axes(axes || (lengths && [*-lengths.size..-1]), array.ndim)
        raise ArgumentError, "shape: #{lengths} does not fit axes #{axes}" if lengths && lengths.size != axes.size
        raise ArgumentError, "a Fourier transform needs an axis" if axes.empty?

        steps = axes.zip(lengths || []).map { |axis, length| [kind.start_with?("i") ? :ifft : :fft, length, axis] }
        steps.last[0] = kind
        (kind == :irfft ? steps : steps.reverse).inject(array) { |result, step| along(result, *step, norm) }
      end

      def opposite(norm) = Check.choice(norm, OPPOSITES, "norm:")

      def shifted(array, axes, direction)
        axes = Shapes.axes(axes, array.ndim)
        array.roll(axes.map { |axis| direction * (array.shape[axis] / 2) }, axis: axes)
      end

      def frequencies(steps, count, spacing, type)
        type = Types.check(type)
        raise TypeError, "frequencies are reals, not #{type.inspect}" unless Types.real?(type)
        raise ArgumentError, "spacing: cannot be zero" if Check.instance(spacing, Numeric, "spacing:").zero?

        (steps / (count * spacing).to_f).cast(type)
      end
    end
    private_constant :Transforms
  end
end
