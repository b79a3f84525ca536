# frozen_string_literal: true

# An image pipeline that finds edges: ruby edges.rb IN.png OUT.png [SCALE]
# It scales the picture, smooths it, takes its gradient, and keeps the strongest tenth.

require "chunky_png"
require "opencl_rb"

abort "usage: #{$PROGRAM_NAME} IN.png OUT.png [SCALE]" if ARGV.size < 2
picture = ChunkyPNG::Image.from_file(ARGV[0])
size = [picture.width, picture.height].map { |side| [(side * Float(ARGV[2] || 1)).round, 1].max }

program = OpenCL.build(<<~CL)
  #define HERE (int2)(get_global_id(0), get_global_id(1))

  kernel void scale_to_grey(read_only image2d_t in, sampler_t smooth, write_only image2d_t out) {
    float2 place = (convert_float2(HERE) + 0.5f) / convert_float2(get_image_dim(out));
    write_imagef(out, HERE, dot(read_imagef(in, smooth, place).xyz, (float3)(0.299f, 0.587f, 0.114f)));
  }

  kernel void convolve(read_only image2d_t in, sampler_t exact, constant float *weights, int radius, int2 direction,
                       write_only image2d_t out) {
    float sum = 0;
    for (int step = -radius; step <= radius; step++)
      sum += weights[step + radius] * read_imagef(in, exact, HERE + step * direction).x;
    write_imagef(out, HERE, sum);
  }
CL

smooth = OpenCL.sampler(filter: :linear, normalized: true)
exact = OpenCL.sampler
plane = -> { OpenCL.image(:r, :float, size:) }

# A separable filter: one list of weights across, and one down.
filter = lambda do |image, row, column|
  { [1, 0] => row, [0, 1] => column }.inject(image) do |source, (direction, weights)|
    plane.call.tap do |target|
      OpenCL.buffer(:float, weights) do |buffer|
        program[:convolve].call(source, exact, buffer, weights.size / 2, direction, target, global: size)
      end
    end
  end
end
as_array = ->(image) { OpenCL::NDArray.empty(size.reverse).tap { |array| image.copy_to(array.buffer) } }

grey = plane.call
OpenCL.image(:rgba, :unorm_int8, size: [picture.width, picture.height], bytes: picture.to_rgba_stream) do |colour|
  program[:scale_to_grey].call(colour, smooth, grey, global: size)
end
bell = [1, 4, 6, 4, 1].map { |weight| weight / 16.0 }
smoothed = filter[grey, bell, bell]
across = as_array[filter[smoothed, [-1, 0, 1], [1, 2, 1]]]
down = as_array[filter[smoothed, [1, 2, 1], [-1, 0, 1]]]
strength = across.hypot(down).eval

threshold = [strength.flatten.sort[strength.size * 9 / 10], 0.01].max
edges = strength >= threshold
pixels = edges.where(255, 0).cast(:uchar)[true, true, :new].broadcast_to(*size.reverse, 3)
ChunkyPNG::Image.from_rgb_stream(*size, pixels.to_binary).save(ARGV[1])
puts "wrote #{ARGV[1]}: #{edges.sum} of #{edges.size} pixels are edges"
