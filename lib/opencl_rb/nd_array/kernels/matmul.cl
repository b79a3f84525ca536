// A group of SIDE x SIDE items computes a tile of the product, each item 8 x 8 of it in registers.
// While the group multiplies one slab of DEPTH from local memory, it fetches the next.
#define TILE (SIDE * 8)
#define ITEMS (SIDE * SIDE)
#define LOADS (TILE * DEPTH / ITEMS)
// Padding keeps the left slab's transposing stores out of one memory bank.
#define LEFT_ROW (TILE / 4 + 1)

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void matmul(global T *restrict product, global const T *restrict left, global const T *restrict right, long rows,
            long inner, long columns, uint down, uint across) {
  local T4 left_slab[DEPTH * LEFT_ROW], right_slab[DEPTH * TILE / 4];
  uint group = get_group_id(0), member = get_local_id(0), x = member % SIDE, y = member / SIDE;
  long first_column = (long)(group % across) * TILE, top = (long)(group / across % down) * TILE, batch = group / across / down;
  uint height = min(rows - top, (long)TILE), width = min(columns - first_column, (long)TILE);
  left += (batch * rows + top) * inner;
  right += batch * inner * columns + first_column;
  product += (batch * rows + top) * columns + first_column;

  T4 sums[8][2];
#pragma unroll
  for (int i = 0; i < 8; i++) sums[i][0] = sums[i][1] = (T4)(0);
  T next_left[LOADS], next_right[LOADS];

#define FETCH_SLAB(from) \
  _Pragma("unroll") for (uint n = 0; n < LOADS; n++) { \
    uint at = n * ITEMS + member, depth = clamp(inner - (from), 0L, (long)DEPTH); \
    next_left[n] = at / DEPTH < height && at % DEPTH < depth ? left[at / DEPTH * inner + (from) + at % DEPTH] : 0; \
    next_right[n] = at / TILE < depth && at % TILE < width ? right[((from) + at / TILE) * columns + at % TILE] : 0; \
  }

  FETCH_SLAB(0)
  for (long done = 0; done < inner; done += DEPTH) {
#pragma unroll
    for (uint n = 0; n < LOADS; n++) {
      uint at = n * ITEMS + member;
      ((local T *)left_slab)[at % DEPTH * LEFT_ROW * 4 + at / DEPTH] = next_left[n];
      ((local T *)right_slab)[at] = next_right[n];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FETCH_SLAB(done + DEPTH)
#pragma unroll
    for (uint k = 0; k < DEPTH; k++) {
      T4 upper = left_slab[k * LEFT_ROW + y], lower = left_slab[k * LEFT_ROW + SIDE + y];
      T4 near = right_slab[k * TILE / 4 + x], far = right_slab[k * TILE / 4 + SIDE + x];
      T factors[8] = {upper.s0, upper.s1, upper.s2, upper.s3, lower.s0, lower.s1, lower.s2, lower.s3};
#pragma unroll
      for (int i = 0; i < 8; i++) {
        sums[i][0] += factors[i] * near;
        sums[i][1] += factors[i] * far;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int i = 0; i < 8; i++) {
#pragma unroll
    for (int half_tile = 0; half_tile < 2; half_tile++) {
      uint row = (i / 4 * SIDE + y) * 4 + i % 4, column = (half_tile * SIDE + x) * 4;
      if (row >= height) continue;
      global T *out = product + row * columns + column;
      if (column < width) out[0] = sums[i][half_tile].s0;
      if (column + 1 < width) out[1] = sums[i][half_tile].s1;
      if (column + 2 < width) out[2] = sums[i][half_tile].s2;
      if (column + 3 < width) out[3] = sums[i][half_tile].s3;
    }
  }
}
