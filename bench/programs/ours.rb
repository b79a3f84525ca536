# frozen_string_literal: true

module Bench
  # Whole programs, as an array user writes them. peers.py has the same, step for step.
  # Each makes its inputs, and gives a step that starts its work and returns its results.
  class Programs
    A = OpenCL::NDArray
    NAMES = %w[softmax heat heat_small kmeans options mlp search rowsort tiny
               layernorm batchnorm nbody edges blur correlation paths cg pagerank].freeze

    # @param shrink [Integer] what a CPU's sizes are divided by
    def initialize(shrink)
      @shrink = shrink
      @seed = 0
    end

    def softmax
      x = data(16_384 / @shrink, 2048)
      -> { A.eval(soft(x)) }
    end

    def heat(side = 8192 / @shrink)
      u = data(side, side)
      lambda do
        u[1..-2, 1..-2] = (u[0..-3, 1..-2] + u[2.., 1..-2] + u[1..-2, 0..-3] + u[1..-2, 2..]) * 0.25
        [u]
      end
    end

    def heat_small = heat(256)

    def kmeans
      points = data(1_000_000 / @shrink, 1, 16)
      centres = data(1, 32, 16)
      -> { A.eval((points - centres).square.sum(axis: 2).argmin(axis: 1)) }
    end

    def options
      spot, strike, years = Array.new(3) { (data((2**25) / @shrink) + 0.5).eval }
      normal = ->(d) { ((d * 0.70710678).erf + 1) * 0.5 }
      lambda do
        spread = years.sqrt * 0.3
        d = ((spot / strike).log + (years * 0.065)) / spread
        discounted = strike * (years * -0.02).exp
        call = (spot * normal[d]) - (discounted * normal[d - spread])
        A.eval(call, call - spot + discounted)
      end
    end

    def mlp
      x = data(256, 784)
      y = data(256, 10)
      w1, w2 = [[784, 256], [256, 10]].map { |shape| (data(*shape) * 0.01).eval }
      lambda do
        hidden = x.matmul(w1).maximum(0)
        error = (soft(hidden.matmul(w2)) - y) / 256
        back = (hidden > 0).where(error.matmul(w2.transpose), 0) # rubocop:disable Style/NumericPredicate
        w1, w2 = A.eval(w1 - (x.transpose.matmul(back) * 0.001), w2 - (hidden.transpose.matmul(error) * 0.001))
      end
    end

    def search
      entries = data(1_000_000 / @shrink, 384)
      queries = data(16, 384)
      -> { A.eval(queries.matmul(entries.transpose).topk(10, axis: 1).last) }
    end

    def rowsort
      rows = data(65_536 / @shrink, 256)
      -> { [rows.sort(axis: 1)] }
    end

    def tiny
      a = data(1000)
      b = data(1000)
      -> { [(a + b).eval] }
    end

    def layernorm
      x = data(32_768 / @shrink, 1024)
      gain = data(1024)
      bias = data(1024)
      -> { A.eval((standard(x, 1) * gain) + bias) }
    end

    def batchnorm
      x = data(64 / @shrink, 128, 56, 56)
      gain, bias = Array.new(2) { data(128, 1, 1) }
      -> { A.eval(((standard(x, [0, 2, 3]) * gain) + bias).maximum(0)) }
    end

    def nbody
      count = 8192 / @shrink
      places = data(count, 3)
      masses = data(count, 1)
      lambda do
        gaps = places[:new] - places[true, :new]
        inverse = (gaps.square.sum(axis: 2, keepdims: true) + 0.01).rsqrt
        A.eval((gaps * (masses * inverse * inverse * inverse)).sum(axis: 1))
      end
    end

    def edges
      picture = data(4096 / @shrink, 4096, 3)
      weights = OpenCL.array([0.299, 0.587, 0.114], type: :float)
      lambda do
        gray = (picture * weights).sum(axis: 2)
        down = gray[2..] - gray[..-3]
        across = gray[true, 2..] - gray[true, ..-3]
        A.eval((smooth(down, 1, [1, 2, 1]).square + smooth(across, 0, [1, 2, 1]).square).sqrt)
      end
    end

    def blur
      picture = data(8192 / @shrink, 4096)
      taps = [1, 4, 6, 4, 1].map { |tap| tap / 16.0 }
      -> { A.eval(smooth(smooth(picture, 1, taps), 0, taps)) }
    end

    def correlation
      samples = data(1_000_000 / @shrink, 64)
      -> { standard(samples, 0).then { |scores| A.eval(scores.transpose.matmul(scores) / samples.shape.first) } }
    end

    def paths
      draws = data(262_144 / @shrink, 256)
      -> { A.eval((((draws - 0.5) * 0.04).cumsum(axis: 1).exp.mean(axis: 1) - 1).maximum(0)) }
    end

    def cg
      side = @shrink == 1 ? 8192 : 2048
      matrix = data(side, side)
      x, residual, direction = Array.new(3) { data(side) }
      inner = ->(one, other) { (one * other).sum(keepdims: true) }
      lambda do
        moved = matrix.matmul(direction)
        before = inner[residual, residual]
        stride = before / inner[direction, moved]
        rest = residual - (stride * moved)
        A.eval(x + (stride * direction), rest, rest + (inner[rest, rest] / before * direction))
      end
    end

    def pagerank
      pages = (2**21) / @shrink
      ranks = data(pages)
      links = (data(pages, 16) * pages).cast(:int).eval
      -> { A.eval(((ranks / 16).take(links).sum(axis: 1) * 0.85) + (0.15 / pages)) }
    end

    private

    # Floats in [0, 1), by a hash that the peers compute too.
    def data(*shape)
      bits = A.arange(shape.inject(:*), type: :uint) + ((@seed += 1) * 0x9E3779B9 % (2**32))
      [0x7FEB352D, 0x846CA68B].each { |factor| bits = (bits ^ (bits >> 16)) * factor }
      ((bits >> 8).cast(:float) / (2**24)).eval.reshape(shape)
    end

    def soft(x) = (x - x.max(axis: 1, keepdims: true)).exp.then { |e| e / e.sum(axis: 1, keepdims: true) }

    def standard(x, axis)
      centred = x - x.mean(axis:, keepdims: true)
      centred * (centred.square.mean(axis:, keepdims: true) + 1e-5).rsqrt
    end

    def smooth(x, axis, taps)
      length = x.shape[axis] - taps.size + 1
      taps.each_with_index.map { |tap, at| x[*[true] * axis, at...(at + length)] * tap }.inject(:+)
    end
  end
end
