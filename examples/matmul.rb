# frozen_string_literal: true

# A tiled matrix product, checked against plain Ruby: ruby matmul.rb [SIZE]

require "opencl_rb"

TILE = 16
size = Integer(ARGV[0] || 100)

kernel = OpenCL.build(<<~CL, define: { TILE: })[:matmul]
  kernel void matmul(global const float *a, global const float *b, global float *product, int n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int column = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
      a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
      b_tile[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && column < n) product[row * n + column] = sum;
  }
CL

# Small whole numbers, so that the float product is exact.
random = Random.new(1)
a, b = Array.new(2) { Array.new(size) { Array.new(size) { random.rand(-9..9) } } }
product = OpenCL.buffer(:float, size: size * size)
padded = (size + TILE - 1) / TILE * TILE
kernel.call(OpenCL.buffer(:float, a.flatten), OpenCL.buffer(:float, b.flatten), product, size,
            global: [padded, padded], local: [TILE, TILE])

expected = a.product(b.transpose).map { |row, column| row.zip(column).sum { |left, right| left * right } }
abort "the product differs from plain Ruby's" unless product.to_a == expected
puts "the #{size} x #{size} product equals plain Ruby's"
