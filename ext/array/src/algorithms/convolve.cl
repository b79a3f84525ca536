// A work-item computes ROWS rows of LANES neighbours. Each is the sum of the weights times the elements under them,
// when the first weight lies `above` rows and `before` columns from it. TALL and WIDE are numbers for small weights.
#if LANES == 1
#define LOAD(from) (*(from))
#define STORE(value, to) (*(to) = (value))
#else
#define LOAD(from) vload8(0, from)
#define STORE(value, to) vstore8(value, 0, to)
#endif

kernel void orb_convolve(global T *restrict out, global const T *restrict in, ulong start, global const T *restrict weights,
                         INDEX images, INDEX height, INDEX width, INDEX rows, INDEX columns, INDEX tall, INDEX wide, INDEX above,
                         INDEX before) {
#pragma OPENCL FP_CONTRACT ON
  INDEX id = get_global_id(0), across = (columns + LANES - 1) / LANES, down = (rows + ROWS - 1) / ROWS;
  INDEX column = id % across * LANES, row = id / across % down * ROWS, image = id / across / down;
  if (image >= images) return;
  INDEX top = row - above, left = column - before;
  in += start + image * height * width;
  out += (image * rows + row) * columns + column;

  if (top >= 0 && top + ROWS + TALL - 1 <= height && left >= 0 && left + LANES + WIDE - 1 <= width && row + ROWS <= rows &&
      column + LANES <= columns) {
    VECTOR sums[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) sums[r] = 0;
    UNROLL for (INDEX y = 0; y < ROWS + TALL - 1; y++) UNROLL for (INDEX x = 0; x < WIDE; x++) {
      VECTOR element = LOAD(in + (top + y) * width + left + x);
#pragma unroll
      for (int r = 0; r < ROWS; r++)
        if (y >= r && y - r < TALL) sums[r] += weights[(y - r) * WIDE + x] * element;
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) STORE(sums[r], out + r * columns);
    return;
  }

#pragma unroll 1
  for (int r = 0; r < ROWS && row + r < rows; r++)
#pragma unroll 1
    for (int lane = 0; lane < LANES && column + lane < columns; lane++) {
      T sum = 0;
      for (INDEX y = max(-top - r, (INDEX)0); y < min(tall, height - top - r); y++)
        for (INDEX x = max(-left - lane, (INDEX)0); x < min(wide, width - left - lane); x++)
          sum += weights[y * wide + x] * in[(top + r + y) * width + left + lane + x];
      out[r * columns + lane] = sum;
    }
}
