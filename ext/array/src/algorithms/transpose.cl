// Copies matrices whose columns are contiguous, through a tile, so that reads and writes both run along memory.
kernel void orb_transpose(global T *restrict out, global const T *restrict in, long start, long rows, long columns,
                      long batch_stride, long column_stride, uint down, uint across) {
  // The extra column keeps a tile's columns out of one memory bank.
  local T tile[TILE][TILE + 1];
  uint group = get_group_id(0), x = get_local_id(0) % TILE, y = get_local_id(0) / TILE;
  long left = (long)(group % across) * TILE, top = (long)(group / across % down) * TILE, batch = group / across / down;
  in += start + batch * batch_stride + left * column_stride + top;
  out += (batch * rows + top) * columns + left;
  uint height = min(rows - top, (long)TILE), width = min(columns - left, (long)TILE);

  // All loads start before the first is needed.
  T held[TILE / TILE_ROWS];
#pragma unroll
  for (uint j = 0; j < TILE; j += TILE_ROWS) held[j / TILE_ROWS] = y + j < width && x < height ? in[(y + j) * column_stride + x] : 0;
#pragma unroll
  for (uint j = 0; j < TILE; j += TILE_ROWS) tile[y + j][x] = held[j / TILE_ROWS];
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (uint j = 0; j < TILE; j += TILE_ROWS)
    if (y + j < height && x < width) out[(y + j) * columns + x] = tile[x][y + j];
}
