# frozen_string_literal: true

# Blurs a PNG: ruby blur.rb IN.png [OUT.png] [RADIUS]

require "chunky_png"
require "opencl_rb"

abort "usage: #{$PROGRAM_NAME} IN.png [OUT.png] [RADIUS]" if ARGV.empty?
picture = ChunkyPNG::Image.from_file(ARGV[0])
target = ARGV[1] || "#{File.basename(ARGV[0], ".png")}-blurred.png"
width = picture.width
height = picture.height

program = OpenCL.build_file(File.join(__dir__, "blur.cl"), define: { RADIUS: Integer(ARGV[2] || 2) })
pixels = OpenCL.buffer(:uchar4, bytes: picture.to_rgba_stream)
blurred = OpenCL.buffer(:uchar4, size: pixels.size)
program[:blur].call(pixels, blurred, width, height, global: [width, height])

ChunkyPNG::Image.from_rgba_stream(width, height, blurred.read).save(target)
puts "wrote #{target}"
