// The values have three axes: the outer ones, one for the indices, and the inner ones. An element has PARTS of T.
// The indices have been checked, but another thread may have changed them since.
#define PARAMETERS global T *target, long start, long outer_stride, long side_stride, long inner_stride,                 \
    global const T *values, long first, long outer_step, long index_step, long inner_step, global const PICK *indices, \
    ulong indices_start, global uint *winners, INDEX outer, INDEX count, INDEX inner, long side
#define TARGET(row) (target + (start + o * outer_stride + (row) * side_stride + j * inner_stride) * PARTS + part)
#define VALUE values[(first + o * outer_step + i * index_step + j * inner_step) * PARTS + part]
#define EACH_PART for (int part = 0; part < PARTS; part++)
#define FIND_ROW(i) \
  long row = indices[indices_start + (i)]; \
  row += row < 0 ? side : 0; \
  if (row < 0 || row >= side) continue;

#if COLUMNS
// A work-item has COLUMNS of the inner axis to itself, and goes through the indices in order.
kernel void orb_scatter(PARAMETERS) {
  INDEX id = get_global_id(0), pieces = (inner + COLUMNS - 1) / COLUMNS, o = id / pieces, from = id % pieces * COLUMNS;
  if (o >= outer) return;
  INDEX past = FLAT ? 1 : min(from + COLUMNS, inner);
  for (INDEX i = 0; i < count; i++) {
    FIND_ROW(i)
    for (INDEX j = FLAT ? 0 : from; j < past; j++) EACH_PART *TARGET(row) = ADDS ? *TARGET(row) + VALUE : VALUE;
  }
}
#else

#define EACH_OF(total) _Pragma("unroll 4") for (INDEX at = get_global_id(0); at < (total); at += get_global_size(0))
#define FIND_PLACE INDEX j = FLAT ? 0 : at % inner, i = FLAT ? at : at / inner % count, o = FLAT ? 0 : at / inner / count;

#if !ADDS
// Each row that is named learns the last index to name it.
kernel void orb_forget(PARAMETERS) {
  EACH_OF(count) {
    FIND_ROW(at)
    winners[row] = 0;
  }
}

kernel void orb_claim(PARAMETERS) {
  EACH_OF(count) {
    FIND_ROW(at)
    atomic_max(winners + row, (uint)at);
  }
}

kernel void orb_scatter(PARAMETERS) {
  EACH_OF(outer * count * inner) {
    FIND_PLACE
    FIND_ROW(i)
    if (winners[row] == i) EACH_PART *TARGET(row) = VALUE;
  }
}
#else

// With LOCAL_SUMS, a group first adds up its own share of a small target.
kernel void orb_scatter(PARAMETERS) {
#if LOCAL_SUMS
  local T sums[LOCAL_SUMS];
  uint places = outer * side * inner;
  for (uint at = get_local_id(0); at < places * PARTS; at += get_local_size(0)) sums[at] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  EACH_OF(outer * count * inner) {
    FIND_PLACE
    FIND_ROW(i)
    EACH_PART {
      T value = VALUE;
#if LOCAL_SUMS
      ADD(local, sums + (uint)(FLAT ? row : (o * side + row) * inner + j) * PARTS + part, value)
#else
      orb_add(TARGET(row), value);
#endif
    }
  }
#if LOCAL_SUMS
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint at = get_local_id(0); at < places; at += get_local_size(0)) {
    uint j = at % (uint)inner, row = at / (uint)inner % (uint)side, o = at / (uint)inner / (uint)side;
    EACH_PART if (sums[at * PARTS + part] != 0) orb_add(TARGET(row), sums[at * PARTS + part]);
  }
#endif
}
#endif
#endif
