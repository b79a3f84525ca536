# frozen_string_literal: true

# Grows a Gray-Scott pattern: ruby reaction_diffusion.rb [OUT.png] [SIDE] [STEPS] [--interpret]

require "chunky_png"
require "opencl_rb"

interpret = !ARGV.delete("--interpret").nil?
target = ARGV[0] || "reaction_diffusion.png"
side = Integer(ARGV[1] || 256)
steps = Integer(ARGV[2] || 6000)
feed = 0.037
kill = 0.06

# How far a cell lies below its neighbours. The grid wraps: as in any Array, -1 is the last.
laplacian = OpenCL.function do |grid, row, column|
  grid[row - 1, column] + grid[(row + 1) % side, column] + grid[row, column - 1] + grid[row, (column + 1) % side] -
    (4 * grid[row, column])
end

# A step reads one pair of grids and writes the other, so no work-item sees a neighbour that has moved on.
step = OpenCL.kernel(real: :float) do |food, eater, next_food, next_eater|
  column = global_id(0)
  row = global_id(1)
  u = food[row, column]
  v = eater[row, column]
  eaten = u * v * v
  next_food[row, column] = u + (0.2 * laplacian.call(food, row, column)) - eaten + (feed * (1 - u))
  next_eater[row, column] = v + (0.1 * laplacian.call(eater, row, column)) + eaten - ((feed + kill) * v)
end

noise = OpenCL::NDArray.random(side, side, seed: 1)
drops = OpenCL::NDArray.build(side, side, type: :float) do |row, column|
  noise[row / 8, column / 8] < 0.02 || [row, column].max < 8 ? noise[row, column] : 0
end
grids = [1 - drops, drops, OpenCL::NDArray.empty(side, side), OpenCL::NDArray.empty(side, side)]
steps.times do
  step.call(*grids, global: [side, side], interpret:)
  grids.rotate!(2)
end

pixels = grids[1][true, true, :new].map([12, 20, 60], [255, 225, 150], type: :uchar) do |amount, dark, bright|
  (dark + ((bright - dark) * (amount * 2.8).clamp(0, 1))).round
end
ChunkyPNG::Image.from_rgb_stream(side, side, pixels.to_binary).save(target)
puts "wrote #{target}"
