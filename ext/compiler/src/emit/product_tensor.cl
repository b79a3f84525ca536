// A product of halves on tensor cores, in PTX. A group computes a tile, and each warp a patch of that in floats.
// SLICES slabs of the depth are in local memory, or on their way there. Memory moves in runs of eight halves, which
// are shuffled within a line of a slab so that eight lines' runs lie in different banks.
#define WARPS_ACROSS (TILE_COLUMNS / PATCH_COLUMNS)
#define ITEMS (TILE_ROWS / PATCH_ROWS * WARPS_ACROSS * 32)
#define SLAB_BYTES ((TILE_ROWS + TILE_COLUMNS) * DEPTH * 2)
#define RUNS(tile, along_depth) ((along_depth ? DEPTH : (tile)) / 8)
#define PLACE(line, run, runs) (((line) * (runs) + ((run) ^ ((runs) == 4 ? (line) / 2 % 4 : (line) % 8))) * 16)
#define UNROLLED _Pragma("unroll")
// Tiles that run together lie in so many rows, and share their factors in the cache.
#define BAND 16

// `sides` and `levels` count from `from` on. What lies past either end is zero. A slab that `is_whole` is aligned too.
static inline __attribute__((always_inline)) void orb_fetch(uint to, global const ushort *from, uint tile, bool along_depth, bool is_whole,
                                                            bool is_aligned, INDEX sides, INDEX side_stride, INDEX levels, INDEX step) {
  uint runs = RUNS(tile, along_depth), run = get_local_id(0) % runs, line = get_local_id(0) / runs;
  INDEX pitch = along_depth ? side_stride : step, apart = along_depth ? step : side_stride;
  INDEX lines = (along_depth ? sides : levels) - line;
  int count = clamp((along_depth ? levels : sides) - (INDEX)run * 8, (INDEX)0, (INDEX)8);
  from += (INDEX)line * pitch + (INDEX)run * 8 * (is_whole ? 1 : apart);
  if (is_whole || is_aligned) {
    UNROLLED for (int more = 0; more < tile * DEPTH / 8 / runs; more += ITEMS / runs)
      asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                   :: "r"(to + PLACE(line + more, run, runs)), "l"(from + more * pitch),
                      "r"(is_whole ? 16 : more < lines ? 2 * count : 0) : "memory");
    return;
  }
#pragma unroll 1
  for (int more = 0; more < tile * DEPTH / 8 / runs; more += ITEMS / runs) {
    uint pairs[4] = {0};
    UNROLLED for (int at = 0; at < 8; at++)
      if (more < lines && at < count) pairs[at / 2] |= (uint)from[more * pitch + at * apart] << at % 2 * 16;
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};"
                 :: "r"(to + PLACE(line + more, run, runs)), "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]) : "memory");
  }
}

// Four blocks of eight by eight. Each lane points to one line of a block, whose corner is given.
static inline __attribute__((always_inline)) void orb_read(uint *four, uint slab, uint tile, bool along_depth, uint side, uint level) {
  uint line = get_local_id(0) % 8;
  if (along_depth)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(four[0]), "=r"(four[1]), "=r"(four[2]), "=r"(four[3]) : "r"(slab + PLACE(side + line, level / 8, DEPTH / 8)) : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(four[0]), "=r"(four[1]), "=r"(four[2]), "=r"(four[3]) : "r"(slab + PLACE(level + line, side / 8, tile / 8)) : "memory");
}

static inline float orb_from_neighbour(float own) {
  float other;
  asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, 0xffffffff;" : "=f"(other) : "f"(own));
  return other;
}

#define IS_ALIGNED(name, along_depth) \
  ((ulong)name % 16 == 0 && (along_depth ? name##_step == 1 && name##_side % 8 == 0 : name##_side == 1 && name##_step % 8 == 0))
#define FETCH_SLAB(slab, is_whole) {                                                                                            \
    orb_fetch(slab, left, TILE_ROWS, LEFT_ALONG_DEPTH, is_whole, is_left_aligned, rows - top, left_side, unfetched, left_step); \
    orb_fetch(slab + TILE_ROWS * DEPTH * 2, right, TILE_COLUMNS, RIGHT_ALONG_DEPTH, is_whole, is_right_aligned, columns - first, \
              right_side, unfetched, right_step);                                                                               \
    asm volatile("cp.async.commit_group;" ::: "memory");                                                                        \
    left += DEPTH * left_step, right += DEPTH * right_step, unfetched -= DEPTH;                                                 \
  }
#define AWAIT_SLABS(pending) { asm volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory"); barrier(CLK_LOCAL_MEM_FENCE); }
#define READ_LEVELS(turn, level) {                                                                                              \
    UNROLLED for (uint i = 0; i < PATCH_ROWS / 16; i++)                                                                         \
      orb_read(factors[turn][i], slab, TILE_ROWS, LEFT_ALONG_DEPTH, y + i * 16 + (lane & 8), level + (lane & 16) / 2);          \
    UNROLLED for (uint j = 0; j < PATCH_COLUMNS / 16; j++)                                                                      \
      orb_read(others[turn][j], slab + TILE_ROWS * DEPTH * 2, TILE_COLUMNS, RIGHT_ALONG_DEPTH, x + j * 16 + (lane & 16) / 2, level + (lane & 8)); \
  }
#define EACH_BLOCK UNROLLED for (int i = 0; i < PATCH_ROWS / 16; i++) UNROLLED for (int j = 0; j < PATCH_COLUMNS / 8; j++)
#define MULTIPLY(turn) EACH_BLOCK                                                                                               \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[i][j][0]), "+f"(sums[i][j][1]), "+f"(sums[i][j][2]), "+f"(sums[i][j][3])                             \
               : "r"(factors[turn][i][0]), "r"(factors[turn][i][1]), "r"(factors[turn][i][2]), "r"(factors[turn][i][3]),        \
                 "r"(others[turn][j / 2][j % 2 * 2]), "r"(others[turn][j / 2][j % 2 * 2 + 1]));
#define MULTIPLY_SLAB(is_whole) {                                       \
    READ_LEVELS(1, 16)                                                  \
    MULTIPLY(0)                                                         \
    AWAIT_SLABS(SLICES - 2)                                             \
    uint spent = slab;                                                  \
    slab = slab == base + (SLICES - 1) * SLAB_BYTES ? base : slab + SLAB_BYTES; \
    READ_LEVELS(0, 0)                                                   \
    FETCH_SLAB(spent, is_whole)                                         \
    MULTIPLY(1)                                                         \
  }

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void orb_matmul(PARAMETERS) {
  local uint4 room[SLICES * SLAB_BYTES / 16] __attribute__((aligned(128)));
  uint lane = get_local_id(0) % 32, warp = get_local_id(0) / 32, x = warp % WARPS_ACROSS * PATCH_COLUMNS, y = warp / WARPS_ACROSS * PATCH_ROWS;
  uint own = (uint)get_group_id(0) % (uint)(across * down), band = own / (BAND * (uint)across), height = min((uint)BAND, (uint)down - band * BAND);
  own -= band * BAND * (uint)across;
  INDEX top = (INDEX)(band * BAND + own % height) * TILE_ROWS, first = (INDEX)(own / height) * TILE_COLUMNS;
  INDEX matrix = (uint)get_group_id(0) / (uint)(across * down), levels = min(piece, depth - matrix % pieces * piece), unfetched = levels;
  global const ushort *left = LEFT + orb_left_start(matrix, ARGUMENTS) + top * left_side;
  global const ushort *right = RIGHT + orb_right_start(matrix, ARGUMENTS) + first * right_side;
  bool is_left_aligned = IS_ALIGNED(left, LEFT_ALONG_DEPTH), is_right_aligned = IS_ALIGNED(right, RIGHT_ALONG_DEPTH);

  float sums[PATCH_ROWS / 16][PATCH_COLUMNS / 8][4];
  // While sixteen levels are multiplied, the next are on their way from local memory.
  uint factors[2][PATCH_ROWS / 16][4], others[2][PATCH_COLUMNS / 16][4], base = (size_t)room, slab = base;
  EACH_BLOCK sums[i][j][0] = sums[i][j][1] = sums[i][j][2] = sums[i][j][3] = 0;
#pragma unroll 1
  for (uint at = 0; at < SLICES; at++) FETCH_SLAB(base + at * SLAB_BYTES, false)
  AWAIT_SLABS(SLICES - 1)
  READ_LEVELS(0, 0)
  bool is_inside = is_left_aligned && is_right_aligned && rows - top >= TILE_ROWS && columns - first >= TILE_COLUMNS;
#pragma unroll 1
  for (; is_inside && unfetched >= DEPTH; levels -= DEPTH) MULTIPLY_SLAB(true)
#pragma unroll 1
  for (; levels > 0; levels -= DEPTH) MULTIPLY_SLAB(false)

  // Two neighbours trade, so that each has four columns of one block.
  UNROLLED for (int i = 0; i < PATCH_ROWS / 8; i++) UNROLLED for (int j = 0; j < PATCH_COLUMNS / 8; j += 2) {
    float2 early = (float2)(sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
    float2 late = (float2)(sums[i / 2][j + 1][i % 2 * 2], sums[i / 2][j + 1][i % 2 * 2 + 1]), given = lane % 2 ? early : late;
    float2 taken = (float2)(orb_from_neighbour(given.x), orb_from_neighbour(given.y));
    float4 four = lane % 2 ? (float4)(taken, late) : (float4)(early, taken);
    INDEX row = top + y + i * 8 + lane / 4, column = first + x + (j + lane % 2) * 8 + (lane & 2) * 2;
#if LANES == 4
    if (row < rows && column < columns) orb_finish(matrix, row, column, 4, four, ARGUMENTS);
#else
#pragma unroll 1
    for (int at = 0; at < 4; at++, four = four.s1230)
      if (row < rows && column + at < columns) orb_finish(matrix, row, column + at, 1, four.s0, ARGUMENTS);
#endif
  }
}
