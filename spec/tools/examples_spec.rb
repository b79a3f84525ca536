# frozen_string_literal: true

require "chunky_png"

RSpec.describe "the examples" do
  let(:folder) { folder_of({}) }

  def example(name, *arguments) = ruby_file("#{Processes::ROOT}/examples/#{name}.rb", *arguments, chdir: folder)

  def picture(width, height, &)
    pixels = Array.new(width * height) { |index| ChunkyPNG::Color.rgba(*yield(index % width, index / width)) }
    ChunkyPNG::Image.new(width, height, pixels).tap { |image| image.save("#{folder}/in.png") }
  end

  it "runs saxpy" do
    expect(example("saxpy").out).to eq("[12.0, 24.0, 36.0] on #{OpenCL.device.name}\n")
  end

  it "blurs a PNG as plain Ruby does" do
    random = Random.new(4)
    source = picture(13, 7) { Array.new(4) { random.rand(256) } }
    example("blur", "in.png", "out.png", 1)
    expected = [*0...7].product([*0...13]).flat_map do |y, x|
      square = [-1, 0, 1].product([-1, 0, 1]).map { |dy, dx| [source[(x + dx).clamp(0, 12), (y + dy).clamp(0, 6)]].pack("N").bytes }
      square.transpose.map { |channel| (channel.sum + 4) / 9 }
    end
    expect(ChunkyPNG::Image.from_file("#{folder}/out.png").to_rgba_stream.bytes).to eq(expected)
  end

  it "counts a file's bytes as plain Ruby does" do
    [Random.new(5).bytes(10_007), ""].each do |bytes|
      File.binwrite("#{folder}/data", bytes)
      expect(example("histogram", "data").lines).to eq(bytes.bytes.tally.sort.map { |pair| pair.join(" ") })
    end
  end

  it "multiplies matrices as plain Ruby does" do
    expect(example("matmul", 21).out).to include("equals plain Ruby's")
  end

  describe "the search by meaning", unless: simulator? do
    let(:model) { "#{Processes::TOOLBOX}/all-MiniLM-L6-v2".tap { |path| needs("#{path}/model.safetensors") } }

    it "finds a paragraph that shares no word with the question" do
      texts = folder_of({ "a.txt" => "Interest rates rose again.\n\nKittens purr when stroked.",
                          "b.md" => "Boil the pasta in salted water." })
      expect(example("semantic_search", model, texts, "what noise does a happy cat make?", 2).lines)
        .to match([/\A0\.\d+  a.txt: Kittens purr when stroked.\z/, String])
    end

    # These are every 96th number that sentence-transformers gives.
    it "embeds as the reference does" do
      expected = { "A cat." => [0.06185, 0.008875, 0.061472, -0.083029],
                   "Naïve façades in 東京 cost $1,024 — unbelievably!" => [0.101261, -0.060971, -0.037928, -0.010444] }
      script = %(require "#{Processes::ROOT}/examples/semantic_search/encoder"
                 puts Encoder.new(#{model.inspect}).encode(#{expected.keys})[true, (0..) % 96].to_a)
      expect(ruby(script).lines.map(&:to_f)).to match_values(expected.values.flatten).within(1e-5)
    end
  end

  it "splits a job across all devices" do
    expect(example("all_devices", 10_000).lines.last).to eq("1229 primes below 10000, on #{OpenCL.devices.size} devices")
  end

  it "calls CLBlast on our buffers" do
    needs Processes::CLBLAST
    expect(example("clblast").out).to eq("[12.0, 24.0, 36.0]\n")
  end

  it "finds k-means' centres" do
    expect(example("kmeans", 150).lines.map { |line| line.split.map(&:to_f) }).to match_values([[-5, 0], [0, 5], [5, 0]]).within(0.3)
  end

  it "prices options" do
    expect(Float(example("black_scholes", 100).lines.first.split.last)).to be_within(0.001).of(10.4506)
  end

  it "draws the Mandelbrot set" do
    example("mandelbrot", "out.png", 50)
    image = ChunkyPNG::Image.from_file("#{folder}/out.png")
    expect([image[37, 19], image[0, 0]].map { |pixel| pixel == ChunkyPNG::Color::BLACK }).to eq([true, false])
  end

  it "traces rays, to the sky, a red ball and a chequered floor" do
    example("ray_tracer", "out.png", 48)
    image = ChunkyPNG::Image.from_file("#{folder}/out.png")
    sky, ball = [image[2, 0], image[11, 13]].map { ChunkyPNG::Color.to_truecolor_bytes(_1) }
    floor = image.row(19).map { ChunkyPNG::Color.g(_1) }
    expect([sky.index(sky.max), ball.index(ball.max), floor.max - floor.min]).to match([2, 0, be > 100])
  end

  it "spreads a reaction as plain Ruby does" do
    example("reaction_diffusion", "device.png", 16, 4)
    example("reaction_diffusion", "ruby.png", 16, 4, "--interpret")
    device, ruby = %w[device ruby].map { ChunkyPNG::Image.from_file("#{folder}/#{_1}.png").to_rgb_stream.bytes }
    expect(device).to match_values(ruby).within(1)
    expect(device.uniq.size).to be > 10
  end

  it "conserves the energy of n bodies" do
    expect(Float(example("nbody", 32, 20).out[/drift of (\S+)/, 1])).to be < 0.001
  end

  it "finds a picture's edges" do
    picture(40, 6) { |x, _| [x < 20 ? 0 : 255] * 3 << 255 }
    example("edges", "in.png", "out.png")
    row = ChunkyPNG::Image.from_file("#{folder}/out.png").row(3)
    expect(row.each_index.select { |x| row[x] == ChunkyPNG::Color::WHITE }).to include(19, 20).and all(be_between(18, 21))
  end

  it "passes the example project's own specs" do
    result = run(*Processes::RUBY, "-e", 'load Gem.bin_path("rspec-core", "rspec")', "spec",
                 chdir: "#{Processes::ROOT}/examples/rspec_project")
    expect(succeeding(result).out).to include("#{3 * OpenCL.devices.size} examples, 0 failures")
  end
end
