# frozen_string_literal: true

# Traces shiny balls on a chequered floor, a work-item for each pixel: ruby ray_tracer.rb [OUT.png] [WIDTH]

require "chunky_png"
require "opencl_rb"

target = ARGV[0] || "ray_tracer.png"
width = Integer(ARGV[1] || 960)
height = width / 2

SAMPLES = 3 # along each side of a pixel
BOUNCES = 5
SUN = [-0.48, 0.8, -0.36].freeze

Ball = OpenCL.struct("Ball", centre: :float3, radius: :float, colour: :float3, shine: :float)
balls = OpenCL.buffer(Ball, [{ centre: [-2.1, 0.8, 5.0], radius: 0.8, colour: [0.9, 0.1, 0.1], shine: 0.15 },
                             { centre: [0.1, 1.2, 6.2], radius: 1.2, colour: [0.8, 0.8, 0.8], shine: 0.85 },
                             { centre: [1.9, 0.6, 4.4], radius: 0.6, colour: [0.1, 0.5, 0.2], shine: 0.25 }])

# How far the ray goes, and the number of the ball that it hits; -1 for the floor or the sky.
nearest = OpenCL.function do |origin, direction|
  distance = direction.y.negative? ? -origin.y / direction.y : Float::INFINITY
  hit = -1
  balls.each_with_index do |ball, number|
    apart = ball.centre - origin
    middle = apart.dot(direction)
    square = (ball.radius**2) - apart.dot(apart) + (middle**2)
    next unless square.positive?

    entry = middle - Math.sqrt(square)
    next unless entry.between?(0.001, distance)

    distance = entry
    hit = number
  end
  [distance, hit]
end

# The normal, the colour and the shine at a point.
surface = OpenCL.function do |point, hit|
  return (point - balls[hit].centre).normalize, balls[hit].colour, balls[hit].shine if hit >= 0

  [vector(0.0, 1.0, 0.0), vector(1.0, 0.95, 0.85) * ((point.x.floor + point.z.floor).even? ? 0.85 : 0.12), 0.15]
end

trace = OpenCL.function do |origin, direction|
  light = vector(0.0, 0.0, 0.0)
  weight = 1.0
  BOUNCES.times do
    distance, hit = nearest.call(origin, direction)
    return light + ((vector(0.75, 0.85, 1.0) - (vector(0.7, 0.55, 0.2) * direction.y)) * weight) if distance > 200

    origin += direction * distance
    normal, colour, shine = surface.call(origin, hit)
    is_lit = nearest.call(origin, vector(*SUN)).last.negative?
    light += colour * (weight * (1 - shine) * (0.15 + (is_lit ? normal.dot(SUN).clamp(0, 1) : 0)))
    weight *= shine
    direction -= normal * (2 * direction.dot(normal))
  end
  light
end

render = OpenCL.kernel(real: :float) do |pixels|
  column = global_id(0)
  row = global_id(1)
  total = vector(0.0, 0.0, 0.0)
  (SAMPLES**2).times do |sample|
    down, across = sample.divmod(SAMPLES).map { (_1 + 0.5) / SAMPLES }
    direction = vector(column + across - (width * 0.5), (height * 0.42) - row - down, width * 0.7).normalize
    total += trace.call(vector(0.0, 1.4, 0.0), direction)
  end
  (total / (SAMPLES**2)).each_with_index do |light, channel|
    pixels[row, column, channel] = (Math.sqrt(light.clamp(0, 1)) * 255).round
  end
end

pixels = OpenCL::NDArray.empty(height, width, 3, type: :uchar)
render.call(pixels, global: [width, height])
ChunkyPNG::Image.from_rgb_stream(width, height, pixels.to_binary).save(target)
puts "wrote #{target}"
