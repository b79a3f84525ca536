# frozen_string_literal: true

RSpec.describe OpenCL::Image, requires: :images do
  program = nil
  before do
    program ||= OpenCL.build(<<~CL)
      kernel void sample(read_only image2d_t in, sampler_t how, float2 at, global float4 *out) { *out = read_imagef(in, how, at); }
      kernel void paint(write_only image2d_t out) { write_imagef(out, (int2)(get_global_id(0), 0), (float4)(get_global_id(0), 0, 0, 1)); }
    CL
  end

  it "is read through a sampler" do
    image = OpenCL.image(:rgba, :unorm_int8, size: [2, 1], bytes: [0, 0, 0, 255, 255, 0, 0, 255].pack("C*"))
    out = OpenCL.buffer(:float4, size: 1)
    { {} => [[1.9, 0.5], 1], { filter: :linear } => [[1, 0.5], 0.5], { addressing: :repeat, normalized: true } => [[1.1, 0.5], 0] }
      .each do |settings, (at, red)|
      OpenCL.sampler(**settings) { |sampler| program[:sample].call(image, sampler, at, out, global: 1) }
      expect(out).to match_values([[red, 0, 0, 1]]).within(0.01)
    end
  end

  it "is written by a kernel" do
    image = OpenCL.image(:rgba, :unorm_int8, size: [2, 1])
    program[:paint].call(image, global: 2)
    expect(image).to have_attributes(to_a: [[0, 0, 0, 255], [255, 0, 0, 255]], width: 2, height: 1, depth: 1, pixel_size: 4, bytesize: 8)
  end

  { image1d: [[6]], image2d: [[3, 2]], image3d: [[3, 2, 2]], image1d_array: [[3], 2], image2d_array: [[3, 2], 2] }
    .each do |kind, (size, layers)|
    it "reads, writes, fills and copies an #{kind}" do
      sides = [*size, *layers]
      pixels = Array.new(sides.inject(:*)) { |index| [index, 0, 0, -index] }
      last = { origin: sides.map(&:pred), size: sides.map { 1 } }
      image = OpenCL.image(:rgba, :signed_int32, pixels, size:, layers:)
      copy = image.dup.fill([1, 2, 3, 4], **last)
      expect([image.kind, image.to_a, copy.to_a]).to eq([kind, pixels, [*pixels[...-1], [1, 2, 3, 4]]])
      copy.copy_to(image.write([[9, 9, 9, 9]], **last), **last)
      expect(image.to_a.values_at(0, -1)).to eq([[1, 2, 3, 4], [9, 9, 9, 9]])
    end
  end

  describe "of every kind" do
    shapes = { image1d: [[4]], image2d: [[4, 3]], image3d: [[4, 3, 3]], image1d_array: [[4], 3], image2d_array: [[4, 3], 3] }

    def numbered(size, layers = nil) = OpenCL.image(:r, :signed_int32, 1..[*size, *layers].inject(:*), size:, layers:)

    # A box with two pixels along its first +long+ sides, one step in from the corner; and its pixels' indices.
    def inner(shape, long)
      sides = shape.flatten
      size = sides.each_index.map { |axis| axis < long ? 2 : 1 }
      steps = size.each_with_index.map { |count, axis| (1..count).map { |at| at * sides.first(axis).inject(1, :*) } }
      [{ origin: sides.map { 1 }, size: }, steps.inject { |all, more| more.product(all).map(&:sum) }]
    end

    def replaced(image, indices, values) = image.to_a.tap { |all| indices.zip(values) { |index, value| all[index] = value } }

    shapes.each do |kind, shape|
      context "with an inner box of an #{kind}" do
        let(:image) { numbered(*shape) }
        let(:box) { inner(shape, 3).first }
        let(:indices) { inner(shape, 3).last }
        let(:negated) { replaced(numbered(*shape), indices, indices.map(&:-@)) }

        it("reads it") { expect(image.to_a(**box)).to eq(indices.map(&:succ)) }
        it("writes it") { expect(image.dup.write(indices.map(&:-@), **box).to_a).to eq(negated) }
        it("fills it") { expect(image.dup.fill(-1, **box).to_a).to eq(replaced(image, indices, [-1] * indices.size)) }

        it "copies it to a buffer" do
          expect(image.copy_to(ints(*[0] * 9), **box, to: 1)[1, indices.size]).to eq(indices.map(&:succ))
        end

        it "copies it from a buffer" do
          expect(image.copy_from(ints(0, *indices.map(&:-@)), offset: 1, **box).to_a).to eq(negated)
        end

        shapes.each do |other_kind, other|
          it "copies it to an #{other_kind}" do
            (from, taken), (to, given) = [shape, other].map { |one| inner(one, [shape, other].map { _1.flatten.size }.min) }
            target = numbered(*other).fill(0)
            wanted = replaced(target, given, taken.map(&:succ))
            expect(image.copy_to(target, **from, to: to[:origin]).to_a).to eq(wanted)
          end
        end
      end
    end
  end

  it "rounds a fill's colour to the nearest stored value" do
    scales = { unorm_int8: 255, unorm_int16: 65_535, snorm_int8: 127, snorm_int16: 32_767 }
    scales.select { |type, _| OpenCL.image_formats.include?([:rgba, type]) }.each do |type, scale|
      colour = [0.25, 0.6, type.start_with?("s") ? -0.7501 : 0.7501, 1.0]
      # The specification allows a conversion this much error.
      expect(OpenCL.image(:rgba, type, size: [1, 1]).fill(colour).to_a).to match([colour.map { |it| be_within(0.6).of(it * scale) }])
    end
    expect(OpenCL.image_formats).to include(%i[rgba unorm_int8])
  end

  it "lets other threads run while a new image waits to be copied", requires: :user_events do
    held = OpenCL.user_event
    OpenCL.queue.barrier(after: held)
    maker = Thread.new { OpenCL.image(:r, :float, [1, 2], size: [2, 1]) }
    expect(maker.join(0.05)).to be_nil
    held.complete
    expect(maker.value.to_a).to eq([1, 2])
  end

  it "copies to and from buffers" do
    image = OpenCL.image(:r, :float, size: [2, 2]).copy_from(floats(0, 1, 2, 3, 4), offset: 1)
    expect(image.copy_to(floats(0, 0, 0), origin: [1, 0], to: 1).to_a).to eq([0, 2, 4])
    expect { image.copy_to(floats(0)) }.to raise_error(IndexError)
    expect { image.copy_to(ints(0, 0, 0, 0)) }.to raise_error(TypeError, /stored as float/)
  end

  it "lies over a buffer" do
    buffer = floats(1, 2, 3)
    image = OpenCL.image(:r, :float, size: 3, buffer:)
    buffer[1] = 7
    expect([image.kind, image.to_a]).to eq([:image1d_buffer, [1, 7, 3]])
    expect { OpenCL.image(:r, :float, size: 4, buffer:) }.to raise_error(IndexError, /16 bytes/)
  end

  it "is a kernel's only memory argument while over a buffer, or is refused where that would crash" do
    lone = OpenCL.build("kernel void lone(write_only image1d_buffer_t it, global int *unused) { write_imagef(it, 1, (float4)(9)); }")[:lone]
    buffer = floats(1, 2)
    image = OpenCL.image(:r, :float, size: 2, buffer:)
    launch = -> { lone.call(image, OpenCL::NULL, global: 1) }
    if pocl_before_7?
      [launch, -> { OpenCL.record(&launch) }, -> { lone.call(image, OpenCL::NULL, global: 1, isolate: true) }].each do |attempt|
        expect(&attempt).to raise_error(OpenCL::UnsupportedError, /lone: PoCL before 7 .* give the kernel a buffer argument/)
      end
      lone.call(image, ints, global: 1)
    else
      launch.call
    end
    expect(buffer.to_a).to eq([1, 9])
  end

  it "copies to and from one that lies over a buffer" do
    first, second = [floats(1, 2, 3), floats(0, 0, 0)].map { |buffer| OpenCL.image(:r, :float, size: 3, buffer:) }
    plain = first.copy_to(OpenCL.image(:r, :float, size: [3, 1]), origin: 1, size: 2)
    first.copy_from(floats(8, 9), offset: 1, origin: 2, size: 1).copy_to(second, origin: 2, size: 1)
    plain.copy_to(second, origin: [1, 0], size: [1, 1], to: 2)
    expect([plain.to_a, second.copy_to(floats(7, 7, 7, 7), to: 1).to_a, first.dup.to_a]).to eq([[2, 3, 0], [7, 9, 0, 3], [1, 2, 9]])
  end

  it "lies over a buffer in two dimensions", requires: :image2d_from_buffer do
    width = [OpenCL.device.image_pitch_alignment, 2].max
    expect(OpenCL.image(:r, :float, size: [width, 2], buffer: OpenCL.buffer(:float, 0...2 * width)).to_a(origin: [1, 1], size: [1, 1]))
      .to eq([width + 1])
  end

  it "lists its formats, and refuses others" do
    expect(OpenCL.image_formats).to include(%i[rgba unorm_int8], %i[rgba float])
    expect { OpenCL.image(:rgb, :signed_int32, size: [1, 1]) }.to raise_error(OpenCL::UnsupportedError, /rgb, signed_int32/)
  end

  it "refuses bad regions, data and arguments" do
    image = OpenCL.image(:rgba, :unorm_int8, size: [2, 2])
    expect { image.read(origin: [1, 1], size: [2, 1]) }.to raise_error(IndexError, /\[2, 1\] at \[1, 1\].*\[2, 2\]/)
    expect { image.read(size: 1) }.to raise_error(ArgumentError, /needs 2 numbers/)
    expect { image.write("short") }.to raise_error(ArgumentError, /5 bytes for a region of 16/)
    expect { OpenCL.image(:rgba, :float, size: [1 << 30, 1]) }.to raise_error(ArgumentError, /exceeds/)
    expect { program[:paint].call(floats(1), global: 1) }.to raise_error(TypeError, /got a buffer; pass an image/)
    expect { program[:paint].call(OpenCL.image(:rgba, :float, size: 2), global: 1) }.to raise_error(TypeError, /got an image1d_t/)
    expect { kernel(:put).call(image, 1, global: 1) }.to raise_error(TypeError, /got an image2d_t/)
    expect { OpenCL.sampler(addressing: :repeat) }.to raise_error(ArgumentError, /normalized: true/)
  end
end
