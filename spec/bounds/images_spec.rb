# frozen_string_literal: true

RSpec.describe "bounds checks on images", requires: :images do
  # Its pixels count from 1.
  def image_of(size, layers = nil)
    OpenCL.image(:rgba, :float, (1..size.inject(:*) * (layers || 1)).map { |number| [number.to_f] * 4 }, size:, layers:)
  end

  def reds(image) = image.to_a.map(&:first)

  it "raises for a global: larger than the image, whose own pixels are written" do
    path = "#{folder_of({ "paint.cl" => <<~CL })}/paint.cl"
      kernel void paint(write_only image2d_t out) {
        write_imagef(out, (int2)(get_global_id(0), get_global_id(1)), (float4)9);
      }
    CL
    image = image_of([3, 2])
    paint = OpenCL.build_file(path)[:paint]
    as_in_a_script do
      paint.call(image_of([4, 2]), global: [4, 2])
      paint.call(image, global: [4, 2])
    end
    expect { image.to_a }.to raise_error(OpenCL::BoundsError) { |error|
      expect(error).to have_attributes(argument: "out", index: 3, size: 3, work_item: [3, 0], line: 2, message: <<~TEXT.chomp)
        paint wrote column 3 of out, and out has 3 columns (paint.cl:2, work-item [3, 0]).
        The launch's global: is [4, 2]. Guard the coordinates, or pass a larger image.
      TEXT
    }
    expect(reds(image)).to all(eq(9))
  end

  {
    image1d_t: ["at.x", [5], nil, %w[column]],
    image2d_t: ["at.xy", [5, 3], nil, %w[column row]],
    image3d_t: ["at", [5, 3, 2], nil, %w[column row slice]],
    image1d_array_t: ["at.xy", [5], 3, %w[column layer]],
    image2d_array_t: ["at", [5, 3], 2, %w[column row layer]]
  }.each do |type, (coordinates, size, layers, axes)|
    sides = [*size, *layers]
    last = sides.map(&:pred).fill(0, sides.size...4)
    strays = axes.each_with_index.flat_map do |axis, number|
      [-1, sides[number], 2**30].map { |index| [last.dup.tap { _1[number] = index }, "#{axis} #{index} of a, and a has #{sides[number]}"] }
    end

    it "follows each coordinate of an #{type} that is read" do
      kernel = OpenCL.build(<<~CL)[:k]
        float red(read_only #{type} from, int4 at) { return read_imagef(from, #{coordinates}).x; }
        kernel void k(read_only #{type} a, global const int4 *at, global float *out) { *out = red(a, *at); }
      CL
      image = image_of(size, layers)
      out = OpenCL.buffer(:float, size: 1)
      read = ->(at) { [overrun { kernel.call(image, OpenCL.buffer(:int4, [at]), out, global: 1) }&.message, out[0]] }
      expect(read[last]).to eq([nil, sides.inject(:*)])
      strays.each { |at, report| expect(read[at]).to match([start_with("k read #{report}"), 0]) }
    end

    it "follows each coordinate of an #{type} that is written" do
      skip "the device writes no 3D images" if type == :image3d_t && !OpenCL.device.extensions.include?("cl_khr_3d_image_writes")
      kernel = OpenCL.build(<<~CL)[:k]
        #{"#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable" if type == :image3d_t}
        kernel void k(write_only #{type} a, int4 at) { write_imagef(a, #{coordinates}, (float4)-1); }
      CL
      image = image_of(size, layers)
      strays.each { |at, report| expect(overrun { kernel.call(image, at, global: 1) }&.message).to start_with("k wrote #{report}") }
      kernel.call(image, last, global: 1)
      expect(reds(image)).to eq([*1...sides.inject(:*), -1])
    end
  end

  it "evaluates the coordinates and the colour once, even for a write that is not made" do
    kernel = OpenCL.build(<<~CL)[:k]
      kernel void k(write_only image2d_t a, global int *n) { write_imagef(a, (int2)(n[0]++, 0), (float4)(n[1]++)); }
    CL
    counts = ints(1, 7)
    image = image_of([2, 1])
    expect(Array.new(2) { overrun { kernel.call(image, counts, global: 1) }&.index }).to eq([nil, 2])
    expect([reds(image), counts.to_a]).to eq([[1, 7], [3, 9]])
  end

  describe "a read through a sampler" do
    # What a row of four pixels gives at `x`, or the column that strayed.
    def sampled(sampler, x, declared: "", given: OpenCL.sampler, type: "float2")
      kernel = OpenCL.build(<<~CL)[:k]
        #{declared}
        float red(read_only image2d_t from, sampler_t how, float x) { return read_imagef(from, how, (#{type})(x, 0)).x; }
        kernel void k(read_only image2d_t a, sampler_t given, float x, global float *out) { *out = red(a, #{sampler}, x); }
      CL
      out = OpenCL.buffer(:float, size: 1)
      error = overrun { kernel.call(image_of([4, 1]), given, x, out, global: 1) }
      error ? "column #{error.index}" : out[0]
    end

    it "strays where the source gives it no addressing" do
      declared = "const sampler_t OPEN = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;"
      expect([3.9, 4, -0.1, Float::NAN].map { |x| sampled("OPEN", x, declared:) }).to eq([4, "column 4", "column -1", "column -1"])
      expect([3, 1e8].map { |x| sampled("OPEN", x, declared:, type: "int2") }).to eq([4, "column 100000000"])
    end

    it "strays where Ruby gives it none" do
      given = OpenCL.sampler(addressing: :none)
      expect([0.5, 4.5].map { |x| sampled("given", x, given:) }).to eq([1, "column 4"])
      given = OpenCL.sampler(addressing: :none, normalized: true)
      expect([0.9, 1.3].map { |x| sampled("given", x, given:) }).to eq([4, "column 5"])
    end

    it "never strays with addressing" do
      declared = "const sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;"
      expect([sampled("EDGE", 99, declared:), sampled("given", -99)]).to eq([4, 1])
    end
  end

  it "lists an image that it loses sight of, and a sampler that it cannot read" do
    kernel = OpenCL.build(<<~CL)[:k]
      #define OVERLOADED __attribute__((overloadable))
      OVERLOADED void put(write_only image2d_t a, float4 colour) { write_imagef(a, (int2)0, colour); }
      kernel void k(read_only image2d_t a, write_only image2d_t b) {
        const sampler_t how = CLK_FILTER_NEAREST + CLK_ADDRESS_CLAMP;
        put(b, read_imagef(a, how, (int2)0));
      }
    CL
    expect(kernel.unchecked_accesses.map(&:reason)).to contain_exactly(/put is not followed/, /a sampler that is not made of CLK_ names/)
  end

  it "raises for just the random launches that leave the image, whatever was proved" do
    outcomes = []
    for_all(6) do |random|
      steps = ["p += (int2)(n, -1);", "p = p * 2 - n;", "p.x = p.y;", "p = p.yx;", "if (p.x >= get_image_width(a)) return;",
               "if (p.y >= get_image_dim(a).y) return;", "if (p.x < 0 || p.y < 0) return;", "if (n > 1) p = (int2)(p.y, n);",
               "for (int k = 0; k < n; k++) p += 1;", "p = (int2)((n, p.y));", "p /= 2;"]
      start = "int2 p = (int2)(get_global_id(0), get_global_id(1)); #{Array.new(3) { random.choose(*steps) }.join(" ")}"
      program = OpenCL.build(<<~CL)
        kernel void write(write_only image2d_t a, int n) { #{start} write_imagef(a, p, (float4)0); }
        kernel void note(write_only image2d_t a, int n, int2 size, global int *strays) { #{start} if (any(p < 0 || p >= size)) *strays = 1; }
      CL
      15.times do
        size, global = [9, 4].map { |most| Array.new(2) { random.range(1, most) } }
        arguments = [image_of(size), random.range(0, 3)]
        strays = ints(0).tap { |seen| program[:note].call(*arguments, size, seen, global:) }[0] == 1
        outcomes << overrun { program[:write].call(*arguments, global:) }.nil?
        expect(outcomes.last).to eq(!strays), "#{start} with #{arguments.last}, #{global} items and #{size} pixels"
      end
    end
    expect(outcomes.uniq.size).to eq(2)
  end
end
