# frozen_string_literal: true

module Bench
  # Each job gives the inputs that its peer needs, and a step, which gives a result to compare.
  module Jobs
    NDArray = OpenCL::NDArray
    COUNT = 2**24
    SUBJECTS = ["The old lighthouse keeper", "A committee of engineers", "My neighbour's daughter", "Nobody"].freeze
    PREDICATES = [
      "repaired the clock.", "wrote a long letter about the price of coffee in Zürich.", "sings.",
      "has never understood why the kernel crashed after 1,024 iterations, or what to do about it.",
      "planted tomatoes, beans and sunflowers.", "walked along the river until the rain stopped.",
      "disagreed with the auditors' conclusions, politely but firmly!", "won't come to dinner on Thursday."
    ].freeze

    module_function

    def names(is_gpu)
      on_gpu = %w[half_product scatter_add scatter_add_known bincount searchsorted convolve load]
      %w[fft_long fft_square fft_rows solve svd] + (is_gpu ? on_gpu : []) + (ENV.key?("MODEL") ? %w[encoder] : [])
    end

    def peer_of(name, is_gpu)
      { "solve" => "NumPy", "svd" => "NumPy", "encoder" => "PyTorch", "load" => "NumPy and CuPy" }
        .fetch(name, is_gpu ? "CuPy" : "NumPy")
    end

    # NumPy transforms floats in doubles, three times as slowly, unless it is to scale them.
    def transform(name, *shape)
      x = NDArray.normal(*shape, type: :cfloat, seed: 1).eval
      norm = OpenCL.device.gpu? ? :backward : :forward
      [{ x: }, -> { x.public_send(name, norm:) }]
    end

    def fft_long = transform(:fft, COUNT)

    def fft_square = transform(:fft2, 4096, 4096)

    def fft_rows = transform(:fft, COUNT / 1024, 1024)

    def half_product
      a, b = [1, 2].map { |seed| NDArray.normal(4096, 4096, type: :half, seed:).eval }
      [{ a:, b: }, -> { a.matmul(b).eval }]
    end

    # Indices that a user holds as a buffer could change at any time, so each use checks them anew.
    def labels(bins, are_known: false) = NDArray.randint(bins, COUNT, seed: 1).eval.tap { _1.buffer unless are_known }

    def scatter_add(are_known: false)
      indices = labels(2**20, are_known:)
      values = NDArray.normal(COUNT, seed: 2)
      sums = NDArray.zeros(2**20)
      [{ indices:, values: }, -> { sums.scatter_add(indices, values) }]
    end

    def scatter_add_known = scatter_add(are_known: true)

    def bincount = labels(1000).then { |x| [{ x: }, -> { x.bincount.eval }] }

    def searchsorted
      known = NDArray.normal(2**20, seed: 1).sort
      values = NDArray.normal(COUNT, seed: 2)
      [{ known:, values: }, -> { known.searchsorted(values) }]
    end

    def convolve
      image, weights = [4096, 5].map { |side| NDArray.normal(side, side, seed: side) }
      [{ image:, weights: }, -> { image.convolve(weights, mode: :same) }]
    end

    def solve
      a, b = [[1000, 1000], [1000]].map { |shape| NDArray.normal(shape, type: :double, seed: shape.size) }
      [{ a:, b: }, -> { OpenCL::Linalg.solve(a, b) }]
    end

    def svd = NDArray.normal(1000, 1000, type: :double, seed: 1).then { |a| [{ a: }, -> { OpenCL::Linalg.svd(a)[1] }] }

    def load
      NDArray.random(2**28, seed: 1).save("#{SCRATCH}/large.npy")
      [{}, -> { NDArray.load("#{SCRATCH}/large.npy")[-1000..] }]
    end

    # In a new process, whose transfers have no stages yet.
    def growth_in_loading
      script = "OpenCL.array([1]).to_a; print Bench.growth { OpenCL::NDArray.load(ARGV[0]) }"
      Float(IO.popen([*RUBY, "-r#{__dir__}/../harness", "-e", script, "#{SCRATCH}/large.npy"], &:read))
    end

    def encoder
      sentences = SUBJECTS.product(PREDICATES).map { |parts| parts.join(" ") }
      File.write("#{SCRATCH}/sentences.txt", sentences.join("\n"))
      model = Encoder.new(ENV.fetch("MODEL"))
      [{}, -> { model.encode(sentences) }]
    end
  end
end
