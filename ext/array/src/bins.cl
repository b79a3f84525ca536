// Values of 32 bits are dealt to bins, each for 2^shift places and with `room` values. A group then adds up a share of
// one bin in local memory. What crowds a bin or a place goes straight to `sums`.
#define PARAMETERS global T *sums, global uint *filled, global uint *dealt, global ushort *places, global T *target,  \
    long start, long stride, global const T *values, long first, long step, global const PICK *indices,               \
    ulong indices_start, uint count, uint side, uint shift, uint room
#define TILE (GROUP * EACH)
#define NOWHERE 0xffffffffu
#define EACH_OWN _Pragma("unroll") for (uint k = 0; k < EACH; k++)
#define SHARE(at, total) for (uint at = get_local_id(0); at < (total); at += GROUP)

// A group orders its tile by bin first, so that it writes whole runs. filled[0] tells of an index out of range.
kernel void orb_deal(PARAMETERS) {
  local uint2 tile[TILE];
  local uint runs[BINS], offsets[BINS], kept_in_all;
  uint rows[EACH], ranks[EACH];
  T own[EACH];
  bool strays = false;
  EACH_OWN {
    uint at = get_group_id(0) * TILE + k * GROUP + get_local_id(0), inside = min(at, count - 1);
    PICK pick = indices[indices_start + inside];
    ulong row = (ulong)pick + (SIGNED && (long)pick < 0 ? side : 0);
    own[k] = values[first + inside * step];
    rows[k] = at < count && row < side ? (uint)row : NOWHERE;
    strays |= row >= side;
  }
  if (strays) atomic_or(filled, 1);
  SHARE(bin, BINS) runs[bin] = 0;
  if (get_local_id(0) == 0) kept_in_all = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_OWN ranks[k] = rows[k] == NOWHERE ? 0 : atomic_inc(runs + (rows[k] >> shift));
  barrier(CLK_LOCAL_MEM_FENCE);
  SHARE(bin, BINS) {
    uint wanted = runs[bin] > TILE / 8 ? 0 : runs[bin];
    uint base = wanted ? min(atomic_add(filled + 1 + bin, wanted), room) : 0;
    uint kept = min(wanted, room - base), from = atomic_add(&kept_in_all, kept);
    runs[bin] = kept << 16 | from;
    offsets[bin] = bin * room + base - from;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_OWN if (rows[k] != NOWHERE) {
    uint run = runs[rows[k] >> shift];
    if (ranks[k] < run >> 16) tile[(run & 0xffff) + ranks[k]] = (uint2)(rows[k], as_uint(own[k]));
    else orb_add(sums + rows[k], own[k]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  SHARE(at, kept_in_all) {
    uint2 entry = tile[at];
    uint to = offsets[entry.x >> shift] + at;
    places[to] = entry.x & ((1u << shift) - 1);
    dealt[to] = entry.y;
  }
}

static inline void orb_add_nearby(local T *near, global T *far, uint bits) {
#if REAL
  volatile local uint *word = (volatile local uint *)near;
  uint seen = *word;
  if (atomic_cmpxchg(word, seen, as_uint(as_float(seen) + as_float(bits))) != seen) orb_add(far, as_float(bits));
#else
  atomic_add(near, bits);
#endif
}

kernel void orb_add_up(PARAMETERS) {
  local T own[WIDEST];
  uint bins = ((side - 1) >> shift) + 1, bin = get_group_id(0) % bins, shares = get_num_groups(0) / bins;
  uint total = min(filled[1 + bin], room), width = min(1u << shift, side - (bin << shift));
  if (total == 0) return;
  sums += bin << shift, places += bin * room, dealt += bin * room;
  SHARE(at, width) own[at] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#define ADD_ONE(place, bits) orb_add_nearby(own + (place), sums + (place), bits)
  for (uint at = get_group_id(0) / bins * GROUP + get_local_id(0); at < total / 4; at += shares * GROUP) {
    ushort4 to = ((global const ushort4 *)places)[at];
    uint4 bits = ((global const uint4 *)dealt)[at];
    ADD_ONE(to.x, bits.x), ADD_ONE(to.y, bits.y), ADD_ONE(to.z, bits.z), ADD_ONE(to.w, bits.w);
  }
  if (get_group_id(0) < bins) SHARE(back, total % 4) ADD_ONE(places[total - 1 - back], dealt[total - 1 - back]);
  barrier(CLK_LOCAL_MEM_FENCE);
  SHARE(at, width) if (own[at] != 0) orb_add(sums + at, own[at]);
}

kernel void orb_merge(PARAMETERS) {
  uint at = get_global_id(0);
  if (at < side && sums[at] != 0) target[start + at * stride] += sums[at];
}
