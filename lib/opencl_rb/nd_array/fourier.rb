# frozen_string_literal: true

module OpenCL
  class NDArray
    class << self
      # @param spacing [Numeric] between two of the +count+ samples
      # @return [NDArray] the frequency of each of {#fft}'s results
      def fftfreq(count, spacing: 1, type: :float, context: OpenCL.context)
        steps = arange(-(Check.positive(count, "the count") / 2), (count + 1) / 2, context:)
        frequencies(steps.ifftshift, count, spacing, type)
      end

      # @return [NDArray] the frequency of each of {#rfft}'s results
      def rfftfreq(count, spacing: 1, type: :float, context: OpenCL.context)
        frequencies(arange((Check.positive(count, "the count") / 2) + 1, context:), count, spacing, type)
      end

      private

      def frequencies(steps, count, spacing, type)
        raise TypeError, "frequencies are reals, not #{Types.check(type).inspect}" unless Types.real?(type)
        raise ArgumentError, "spacing: cannot be zero" if Check.instance(spacing, Numeric, "spacing:").zero?

        (steps / (count * spacing).to_f).cast(type)
      end
    end

    # @!method fft(n: nil, axis: -1, norm: :backward)
    #   The discrete Fourier transform; +ifft+ is its inverse. +rfft+ takes reals and gives the first half of the
    #   results, and +irfft+ is its inverse. Each starts at once.
    #   @param n [Integer] the signal's length, to which it is cut or padded
    #   @param norm [Symbol] the direction that is divided by the length: +:backward+, +:forward+, or +:ortho+ for both
    #   @return [NDArray]
    # @!method fftn(shape: nil, axes: nil, norm: :backward)
    #   Along several axes, by default all; so too +ifftn+, +rfftn+ and +irfftn+. +fft2+ and its kin take the last two.
    #   @return [NDArray]
    %i[fft ifft rfft irfft].each do |kind|
      define_method(kind) do |n: nil, axis: -1, norm: :backward|
        Arrays.fft(self, kind, [n], Shapes.axis(axis, ndim), norm)
      end
      { "#{kind}n": nil, "#{kind}2": [-2, -1].freeze }.each do |name, usual|
        define_method(name) do |shape: nil, axes: usual, norm: :backward|
          Arrays.fft(self, kind, shape && Check.list(shape, "shape:"), axes, norm)
        end
      end
    end

    # @return [NDArray] the real spectrum of a signal with Hermitian symmetry, from its first half
    def hfft(n: nil, axis: -1, norm: :backward) = as_inexact.conj.irfft(n:, axis:, norm: opposite(norm))

    # @return [NDArray] the inverse of {#hfft}
    def ihfft(n: nil, axis: -1, norm: :backward) = rfft(n:, axis:, norm: opposite(norm)).conj

    # @return [NDArray] with the zero frequency in the middle
    def fftshift(axes: nil) = shifted(axes, 1)

    # @return [NDArray] the inverse of {#fftshift}
    def ifftshift(axes: nil) = shifted(axes, -1)

    private

    def opposite(norm) = Check.choice(norm, { backward: :forward, ortho: :ortho, forward: :backward }, "norm:")

    def shifted(axes, direction)
      axes = Shapes.axes(axes, ndim)
      roll(axes.map { |axis| direction * (shape[axis] / 2) }, axis: axes)
    end
  end
end
