// A work-item computes a tile of the product. It packs a block of the right factor into panels one vector wide,
// and runs down each with PATCH_ROWS sums in registers.
#define PANELS (TILE_COLUMNS / LANES)
#define EACH_ROW _Pragma("unroll") for (int i = 0; i < PATCH_ROWS; i++)

typedef VECTOR __attribute__((aligned(sizeof(T)))) orb_loose;

// Lays `levels` vectors of `count` elements out, `pitch` vectors apart. Lanes past the count repeat the last.
static __attribute__((noinline)) void orb_pack(local VECTOR *to, int pitch, global const T *from, INDEX side_stride,
                                               INDEX step, int count, int levels) {
  if (side_stride == 1 && count >= LANES) {
#pragma unroll 1
    for (int k = 0; k < levels; k++) to[k * pitch] = *(global const orb_loose *)(from + k * step);
    return;
  }
#pragma unroll 1
  for (int lane = 0; lane < LANES; lane++) {
    global const T *line = from + min(lane, count - 1) * side_stride;
#pragma unroll 4
    for (int k = 0; k < levels; k++) ((local T *)(to + k * pitch))[lane] = line[k * step];
  }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void orb_matmul(PARAMETERS) {
#pragma OPENCL FP_CONTRACT ON
  local VECTOR packed[DEPTH * PANELS], sums[TILE_ROWS * PANELS];
  INDEX group = get_group_id(0), first = group % across * tile_columns, top = group / across % down * tile_rows;
  INDEX matrix = group / across / down, levels = min(piece, depth - matrix % pieces * piece);
  int height = min(tile_rows, rows - top), width = min(tile_columns, columns - first), panels = (width + LANES - 1) / LANES;
  global const T *left = (global const T *)LEFT + orb_left_start(matrix, ARGUMENTS) + top * left_side;
  global const T *right = (global const T *)RIGHT + orb_right_start(matrix, ARGUMENTS) + first * right_side;
#if LEFT_ALONG_DEPTH
  int deepest = DEPTH * PANELS / panels;
#else
  // Its rows lie across memory, so it is packed too.
#define LEFT_PITCH ((TILE_ROWS + LANES - 1) / LANES)
  local VECTOR packed_left[DEPTH * LEFT_PITCH];
  int deepest = DEPTH;
#endif

#pragma unroll 1
  for (INDEX done = 0; done < levels; done += deepest) {
    int deep = min((INDEX)deepest, levels - done);
#pragma unroll 1
    for (int panel = 0; panel < panels; panel++)
      orb_pack(packed + panel * deep, 1, right + panel * LANES * right_side + done * right_step, right_side, right_step,
               width - panel * LANES, deep);
#if !LEFT_ALONG_DEPTH
#pragma unroll 1
    for (int row = 0; row < height; row += LANES)
      orb_pack(packed_left + row / LANES, LEFT_PITCH, left + row * left_side + done * left_step, left_side, left_step, height - row, deep);
#endif
#pragma unroll 1
    for (int row = 0; row < height; row += PATCH_ROWS) {
#if LEFT_ALONG_DEPTH
      global const T *lines[PATCH_ROWS];
      EACH_ROW lines[i] = left + min(row + i, height - 1) * left_side + done * left_step;
#define FACTOR lines[i][k * left_step]
#else
      local const T *lines[PATCH_ROWS];
      EACH_ROW lines[i] = (local const T *)packed_left + min(row + i, height - 1);
#define FACTOR lines[i][k * (LEFT_PITCH * LANES)]
#endif
#pragma unroll 1
      for (int panel = 0; panel < panels; panel++) {
        local VECTOR *own = sums + row * panels + panel, *others = packed + panel * deep;
        VECTOR patch[PATCH_ROWS];
        EACH_ROW patch[i] = (VECTOR)(0);
#pragma unroll 2
        for (long k = 0; k < deep; k++) EACH_ROW patch[i] += FACTOR * others[k];
        if (done) EACH_ROW patch[i] += own[i * panels];
        EACH_ROW own[i * panels] = patch[i];
      }
    }
  }

#pragma unroll 1
  for (int row = 0; row < height; row++)
#pragma unroll 1
    for (int panel = 0; panel < panels; panel++)
      orb_finish(matrix, top + row, first + panel * LANES, min(width - panel * LANES, LANES), RESULT(sums[row * panels + panel]), ARGUMENTS);
}
