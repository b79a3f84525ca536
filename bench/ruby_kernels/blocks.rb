# frozen_string_literal: true

# The kernels of by_hand.cl, as one would write them in Ruby.
module RubyKernels
  TILE = 16

  BLOCKS = {
    saxpy: proc do |a, x, y|
      i = global_id
      y[i] += a * x[i] if i < y.size
    end,

    mandelbrot: proc do |out, step, limit|
      column = global_id(0)
      row = global_id(1)
      cx = (column * step) - 2
      cy = (row * step) - 1.5
      x = y = 0.0
      out[row, column] = limit.times do |n|
        break n if (x * x) + (y * y) > 4

        x, y = (x * x) - (y * y) + cx, (2 * x * y) + cy
      end
    end,

    stencil: proc do |from, to|
      x = global_id(0)
      y = global_id(1)
      height, width = from.shape
      if x >= 1 && y >= 1 && x < width - 1 && y < height - 1
        to[y, x] = 0.2 * (from[y, x] + from[y, x - 1] + from[y, x + 1] + from[y - 1, x] + from[y + 1, x])
      end
    end,

    nbody: proc do |bodies, pulls, softening|
      own = bodies[global_id]
      total = vector(0.0, 0.0, 0.0)
      bodies.each do |x, y, z, mass|
        apart = vector(x - own.x, y - own.y, z - own.z)
        inverse = 1 / Math.sqrt(apart.dot(apart) + softening)
        total += apart * (mass * inverse * inverse * inverse)
      end
      pulls[global_id] = [*total, 0]
    end,

    product: proc do |a, b, c|
      left = local_array(:float, TILE, TILE)
      right = local_array(:float, TILE, TILE)
      x = local_id(0)
      y = local_id(1)
      sum = 0.0
      (a.shape[1] / TILE).times do |tile|
        left[y, x] = a[global_id(1), (tile * TILE) + x]
        right[y, x] = b[(tile * TILE) + y, global_id(0)]
        barrier
        TILE.times { |k| sum += left[y, k] * right[k, x] }
        barrier
      end
      c[global_id(1), global_id(0)] = sum
    end,

    histogram: proc do |bytes, counts|
      own = local_array(:int, 256)
      own[local_id] = 0
      barrier
      (global_id...bytes.size).step(global_size) { |i| atomic_add(own, bytes[i], 1) }
      barrier
      atomic_add(counts, local_id, own[local_id])
    end,

    sparse: proc do |starts, columns, values, x, y|
      row = global_id
      y[row] = (starts[row]...starts[row + 1]).sum { |k| values[k] * x[columns[k]] }
    end
  }.freeze
end
