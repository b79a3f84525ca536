// The sort for NVIDIA. A group of DIGITS items orders its tile in local memory, ranking keys by
// warp votes, so that it writes runs of keys and not single ones.

#define WARP 32
#define WARPS (DIGITS / WARP)
#define TILE (DIGITS * ITEMS)

static void orb_sync_warp(void) { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

static uint orb_from_lane_below(uint value, uint distance) {
  uint result;
  asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, 0xffffffff;" : "=r"(result) : "r"(value), "r"(distance));
  return result;
}

// The lanes of this warp that hold the same digit.
static uint orb_peers_of(uint digit) {
  uint peers = ~0u;
#pragma unroll
  for (uint bit = 1; bit < DIGITS; bit *= 2) {
    uint alike;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
                 : "=r"(alike) : "r"(digit & bit));
    peers &= alike;
  }
  return peers;
}

kernel void orb_sort_count(global INDEX *restrict counts, global const KEY *restrict in, INDEX length, INDEX tile_size, INDEX tiles,
                  uint shift) {
  local uint tally[DIGITS];
  INDEX group = get_group_id(0), row = group / tiles, tile = group % tiles;
  uint member = get_local_id(0), filled = min((INDEX)(length - tile * TILE), (INDEX)TILE);
  global const KEY *keys = in + row * length + tile * TILE;
  KEY own[ITEMS];
#pragma unroll
  for (uint k = 0; k < ITEMS; k++) own[k] = k * DIGITS + member < filled ? keys[k * DIGITS + member] : 0;
  tally[member] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (uint k = 0; k < ITEMS; k++)
    if (k * DIGITS + member < filled) atomic_inc(&tally[orb_digit_of(own[k], shift)]);
  barrier(CLK_LOCAL_MEM_FENCE);
  counts[COUNT_AT(row, member, tile)] = tally[member];
}

kernel __attribute__((reqd_work_group_size(DIGITS, 1, 1)))
void orb_sort_scatter(global KEY *restrict out, global INDEX *positions_out, global const KEY *restrict in,
             global const INDEX *positions, global const INDEX *restrict starts, INDEX length, INDEX tile_size,
             INDEX tiles, uint shift) {
  local KEY staged[TILE];
  local ushort ranks[WARPS][DIGITS];
  local INDEX targets[DIGITS];
  local uint warp_totals[WARPS];
#if POSITIONS
  local ushort origins[TILE];
#endif
  INDEX group = get_group_id(0), row = group / tiles, tile = group % tiles, first = row * length + tile * TILE;
  uint member = get_local_id(0), warp = member / WARP, lane = member % WARP, lead = warp * WARP * ITEMS + lane;
  uint filled = min((INDEX)(length - tile * TILE), (INDEX)TILE);
  global const KEY *keys = in + first;

  KEY own[ITEMS];
#pragma unroll
  for (uint k = 0; k < ITEMS; k++) own[k] = lead + k * WARP < filled ? keys[lead + k * WARP] : 0;
  INDEX start = starts[COUNT_AT(row, member, tile)];
#pragma unroll
  for (uint w = 0; w < WARPS; w++) ranks[w][member] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  // Places past the end take the last digit, and so sort behind every key.
#define DIGIT(k) (lead + (k) * WARP < filled ? orb_digit_of(own[k], shift) : DIGITS - 1)
  ushort rank[ITEMS];
#pragma unroll
  for (uint k = 0; k < ITEMS; k++) {
    uint digit = DIGIT(k), peers = orb_peers_of(digit), below = popcount(peers & ((1u << lane) - 1));
    rank[k] = ranks[warp][digit] + below;
    orb_sync_warp();
    if (peers >> lane == 1) ranks[warp][digit] = rank[k] + 1;
    orb_sync_warp();
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Each item now speaks for one digit.
  uint total = 0;
#pragma unroll
  for (uint w = 0; w < WARPS; w++) total += ranks[w][member];
  uint through = total;
#pragma unroll
  for (uint distance = 1; distance < WARP; distance *= 2) {
    uint earlier = orb_from_lane_below(through, distance);
    if (lane >= distance) through += earlier;
  }
  if (lane == WARP - 1) warp_totals[warp] = through;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint next = through - total;
#pragma unroll
  for (uint w = 0; w < WARPS; w++) next += w < warp ? warp_totals[w] : 0;
  targets[member] = start - next;
#pragma unroll
  for (uint w = 0; w < WARPS; w++) {
    uint held = ranks[w][member];
    ranks[w][member] = next;
    next += held;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
  for (uint k = 0; k < ITEMS; k++) {
    uint place = rank[k] + ranks[warp][DIGIT(k)];
    staged[place] = own[k];
#if POSITIONS
    origins[place] = lead + k * WARP;
#endif
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
  for (uint k = 0; k < ITEMS; k++) {
    uint place = k * DIGITS + member;
    if (place >= filled) continue;
    KEY key = staged[place];
    INDEX target = targets[orb_digit_of(key, shift)] + place;
    out[target] = key;
#if POSITIONS
    positions_out[target] = shift ? positions[first + origins[place]] : tile * TILE + origins[place];
#endif
  }
}
