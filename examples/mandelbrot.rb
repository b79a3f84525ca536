# frozen_string_literal: true

# Draws the Mandelbrot set: ruby mandelbrot.rb [OUT.png] [WIDTH]

require "chunky_png"
require "opencl_rb"

target = ARGV[0] || "mandelbrot.png"
width = Integer(ARGV[1] || 900)
height = width * 2 / 5

escape_time = OpenCL::NDArray.elementwise(<<~CL, %i[real imaginary])
  T x = 0, y = 0;
  for (int step = 0; step < 200; step++) {
    T square = x * x + y * y;
    if (square > 256) return step + 1 - log2(log2(square) / 2);
    T next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  return 0;
CL

# A row and a column broadcast to the whole picture, and three phases to its colours.
real = OpenCL::NDArray.linspace(-1.9, 0.6, width)
imaginary = OpenCL::NDArray.linspace(1.0, 0.0, height)[true, :new]
time = escape_time.call(real, imaginary)[true, true, :new]
shade = 0.5 - (0.5 * ((time.sqrt * 0.9) + OpenCL.array([-2.2, -1.5, -0.6], type: :float)).cos)
pixels = (time > 0).where(shade * 255, 0).cast(:uchar) # rubocop:disable Style/NumericPredicate -- elementwise

ChunkyPNG::Image.from_rgb_stream(width, height, pixels.to_binary).save(target, :best_compression)
puts "wrote #{target}"
