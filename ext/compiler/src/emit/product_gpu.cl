// A group computes a tile of the product, and each work-item a patch of that in registers. While the group
// multiplies one slab of the depth from local memory, it fetches the next. With several SLICES, each takes a
// part of every slab, and the first adds up the others' sums.
#define ACROSS (TILE_COLUMNS / PATCH_COLUMNS)
#define DOWN (TILE_ROWS / PATCH_ROWS)
#define ITEMS (ACROSS * DOWN * SLICES)
// In vectors of four. The padding keeps transposing stores out of one memory bank.
#define LEFT_PITCH (TILE_ROWS / 4 + 1)
#define RIGHT_PITCH (TILE_COLUMNS / 4 + 1)
#define SLAB (DEPTH * (LEFT_PITCH + RIGHT_PITCH))
#define SHARES ((SLICES - 1) * TILE_ROWS * TILE_COLUMNS / 4)
#define LOADS(tile) (((tile) * DEPTH / 4 + ITEMS - 1) / ITEMS)
#define IS_MINE(tile, quad) ((tile) * DEPTH / 4 % ITEMS == 0 || (quad) < (tile) * DEPTH / 4)
// Where a slab's quad begins: its four elements follow each other along the depth, or along the side.
#define SIDE_OF(quad, tile, along_depth) (along_depth ? (quad) / (DEPTH / 4) : (quad) % ((tile) / 4) * 4)
#define LEVEL_OF(quad, tile, along_depth) (along_depth ? (quad) % (DEPTH / 4) * 4 : (quad) / ((tile) / 4))

// Where a quad's first level lies. Places past the side's end repeat its last.
static INDEX orb_place(INDEX side, INDEX sides, INDEX side_stride, INDEX level, INDEX step, bool along_depth) {
  return min(side, sides - (QUADS && !along_depth ? 4 : 1)) * side_stride + level * step;
}

// `levels` and `sides` count from the quad's first element on. Places past the depth's end are zero.
static T4 orb_fetch(global const T *from, INDEX levels, INDEX step, INDEX sides, INDEX side_stride, bool along_depth) {
#if QUADS
  return levels > 0 ? *(global const T4 *)from : (T4)(0);
#else
  T four[4];
#pragma unroll
  for (int i = 0; i < 4; i++)
    four[i] = along_depth ? (levels > i ? from[i * step] : 0) : (levels > 0 ? from[(sides > i ? i : 0) * side_stride] : 0);
  return (T4)(four[0], four[1], four[2], four[3]);
#endif
}

static void orb_put(local T4 *slab, int pitch, int side, int level, T4 four, bool along_depth) {
  if (along_depth) {
    local T *to = (local T *)slab + level * pitch * 4 + side;
    to[0] = four.s0, to[pitch * 4] = four.s1, to[pitch * 8] = four.s2, to[pitch * 12] = four.s3;
  } else {
    slab[level * pitch + side / 4] = four;
  }
}

#define EACH_QUAD(tile) _Pragma("unroll") for (uint n = 0, quad = id; n < LOADS(tile); n++, quad += ITEMS) if (IS_MINE(tile, quad))
#define FETCH_FACTOR(name, tile, corner, sides, along_depth, left_over)                                             \
  EACH_QUAD(tile) {                                                                                                 \
    next_##name[n] = orb_fetch(name##_at[n], (left_over) - (INDEX)LEVEL_OF(quad, tile, along_depth), name##_step,   \
                               sides - corner - (INDEX)SIDE_OF(quad, tile, along_depth), name##_side, along_depth); \
    name##_at[n] += DEPTH * name##_step;                                                                            \
  }
#define FETCH_SLAB(left_over) { \
    FETCH_FACTOR(left, TILE_ROWS, top, rows, LEFT_ALONG_DEPTH, left_over) \
    FETCH_FACTOR(right, TILE_COLUMNS, first, columns, RIGHT_ALONG_DEPTH, left_over) \
  }
#define READ_LEVEL(side, k) { \
    _Pragma("unroll") for (int i = 0; i < PATCH_ROWS / 4; i++) factors[side][i] = mine[turn + (k) * LEFT_PITCH + i * DOWN]; \
    _Pragma("unroll") for (int j = 0; j < PATCH_COLUMNS / 4; j++) others[side][j] = theirs[turn + (k) * RIGHT_PITCH + j * ACROSS]; \
  }
#define PUT_SLAB(slab) \
  EACH_QUAD(TILE_ROWS) orb_put(slab, LEFT_PITCH, SIDE_OF(quad, TILE_ROWS, LEFT_ALONG_DEPTH), \
                               LEVEL_OF(quad, TILE_ROWS, LEFT_ALONG_DEPTH), next_left[n], LEFT_ALONG_DEPTH); \
  EACH_QUAD(TILE_COLUMNS) orb_put(slab + DEPTH * LEFT_PITCH, RIGHT_PITCH, SIDE_OF(quad, TILE_COLUMNS, RIGHT_ALONG_DEPTH), \
                                  LEVEL_OF(quad, TILE_COLUMNS, RIGHT_ALONG_DEPTH), next_right[n], RIGHT_ALONG_DEPTH);
#define EACH_SUM _Pragma("unroll") for (int i = 0; i < PATCH_ROWS; i++) _Pragma("unroll") for (int j = 0; j < PATCH_COLUMNS / 4; j++)
// Thirty-two neighbours take a block of patches, which has the fewest distinct factors to read.
#define BLOCK (ACROSS < 8 ? ACROSS : DOWN < 4 ? 32 / DOWN : 8)

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void orb_matmul(PARAMETERS) {
#pragma OPENCL FP_CONTRACT ON
  local T4 slabs[2 * SLAB > SHARES ? 2 * SLAB : SHARES];
  uint id = get_local_id(0), slice = id / (ACROSS * DOWN), own = id % (ACROSS * DOWN), group = get_group_id(0);
  uint x = own % BLOCK + own / 32 % (ACROSS / BLOCK) * BLOCK, y = own % 32 / BLOCK + own / 32 / (ACROSS / BLOCK) * (32 / BLOCK);
  INDEX first = (INDEX)(group % (uint)across) * TILE_COLUMNS, top = (INDEX)(group / (uint)across % (uint)down) * TILE_ROWS;
  INDEX matrix = group / (uint)across / (uint)down, levels = min(piece, depth - matrix % pieces * piece);
  global const T *left = (global const T *)LEFT + orb_left_start(matrix, ARGUMENTS);
  global const T *right = (global const T *)RIGHT + orb_right_start(matrix, ARGUMENTS);

  global const T *left_at[LOADS(TILE_ROWS)], *right_at[LOADS(TILE_COLUMNS)];
  EACH_QUAD(TILE_ROWS) left_at[n] = left + orb_place(top + SIDE_OF(quad, TILE_ROWS, LEFT_ALONG_DEPTH), rows, left_side,
                                                     LEVEL_OF(quad, TILE_ROWS, LEFT_ALONG_DEPTH), left_step, LEFT_ALONG_DEPTH);
  EACH_QUAD(TILE_COLUMNS) right_at[n] = right + orb_place(first + SIDE_OF(quad, TILE_COLUMNS, RIGHT_ALONG_DEPTH), columns, right_side,
                                                          LEVEL_OF(quad, TILE_COLUMNS, RIGHT_ALONG_DEPTH), right_step, RIGHT_ALONG_DEPTH);
  local const T4 *mine = slabs + slice * (DEPTH / SLICES) * LEFT_PITCH + y;
  local const T4 *theirs = slabs + DEPTH * LEFT_PITCH + slice * (DEPTH / SLICES) * RIGHT_PITCH + x;

  T4 sums[PATCH_ROWS][PATCH_COLUMNS / 4], next_left[LOADS(TILE_ROWS)], next_right[LOADS(TILE_COLUMNS)];
  // While one level is multiplied, the next is on its way from local memory.
  T4 factors[2][PATCH_ROWS / 4], others[2][PATCH_COLUMNS / 4];
  uint turn = 0;
  EACH_SUM sums[i][j] = (T4)(0);
  FETCH_SLAB(levels)
  PUT_SLAB(slabs)
  barrier(CLK_LOCAL_MEM_FENCE);
  READ_LEVEL(0, 0)
#pragma unroll 1
  for (INDEX left_over = levels - DEPTH; left_over > -DEPTH; left_over -= DEPTH) {
    FETCH_SLAB(left_over)
#pragma unroll
    for (int k = 0; k < DEPTH / SLICES; k++) {
      if (k == DEPTH / SLICES - 1) {
        turn = SLAB - turn;
        PUT_SLAB(slabs + turn)
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      READ_LEVEL(k + 1 & 1, (k + 1) % (DEPTH / SLICES))
      EACH_SUM {
        T4 four = factors[k & 1][i / 4];
        sums[i][j] += (i % 4 == 0 ? four.s0 : i % 4 == 1 ? four.s1 : i % 4 == 2 ? four.s2 : four.s3) * others[k & 1][j];
      }
    }
  }

#if SLICES > 1
#define SHARE(slice) slabs[(((slice) - 1) * PATCH_ROWS * (PATCH_COLUMNS / 4) + i * (PATCH_COLUMNS / 4) + j) * (ACROSS * DOWN) + own]
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0) EACH_SUM SHARE(slice) = sums[i][j];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0) return;
#pragma unroll
  for (int other = 1; other < SLICES; other++) EACH_SUM sums[i][j] += SHARE(other);
#endif

  EACH_SUM {
    INDEX row = top + (i / 4 * DOWN + y) * 4 + i % 4, column = first + (j * ACROSS + x) * 4;
#if LANES == 4
    if (row < rows && column < columns) orb_finish(matrix, row, column, 4, RESULT(sums[i][j]), ARGUMENTS);
#else
    T4 four = sums[i][j];
#pragma unroll 1
    for (int lane = 0; lane < 4; lane++, four = four.s1230)
      if (row < rows && column + lane < columns) orb_finish(matrix, row, column + lane, 1, RESULT(four.s0), ARGUMENTS);
#endif
  }
}
