#if __OPENCL_C_VERSION__ >= 120
#define OPENCL_RB_STATIC static
#else
#define OPENCL_RB_STATIC
#endif

// The memory that a pointer came from. `object` numbers its name, and `unit` is the size of its elements.
typedef struct { ulong base, size; uint object, unit; } opencl_rb_bounds;
// A work-item's own.
typedef struct { __global uint *report; ulong item; uint strays; opencl_rb_bounds returned; } opencl_rb_state;

OPENCL_RB_STATIC opencl_rb_bounds opencl_rb_bounds_of(ulong base, ulong size, uint object, uint unit) {
  opencl_rb_bounds bounds = { base, size, object, unit };
  return bounds;
}

OPENCL_RB_STATIC ulong opencl_rb_item(void) {
  ulong item = get_global_id(2) - get_global_offset(2);
  item = item * get_global_size(1) + (get_global_id(1) - get_global_offset(1));
  return item * get_global_size(0) + (get_global_id(0) - get_global_offset(0));
}

// An index so large that its offset in bytes could wrap back into range, or else 0.
OPENCL_RB_STATIC long opencl_rb_far(long index) { return (ulong)index + (1UL << 44) >> 45 ? index : 0; }

// Only a work-item that is lower than all before it leaves a record, so the lowest is among a few.
OPENCL_RB_STATIC __attribute__((noinline)) void opencl_rb_record(__global uint *report, ulong item, uint access, ulong size,
                                                       uint object, uint unit, long offset, long far) {
  uint is_write = access & 1, rank = item < 0xfffffffe ? ~(uint)item : 1;
  volatile __global uint *heading = report + 2 * is_write;
  if (heading[0] >= rank || atomic_max(heading, rank) >= rank) return;
  uint number = atomic_inc(heading + 1);
  if (number >= OPENCL_RB_RECORDS) return;
  __global ulong *record = (__global ulong *)report + 4 * (1 + is_write * OPENCL_RB_RECORDS + number);
  record[0] = item;
  record[1] = far ? far : offset < 0 ? (offset + 1) / (long)unit - 1 : ((ulong)offset > size ? offset : size) / unit;
  record[2] = size / unit;
  record[3] = (ulong)object << 32 | access >> 1;
}

// `access` is twice the site's number, and 1 more for a write.
OPENCL_RB_STATIC bool opencl_rb_fits(opencl_rb_state *state, opencl_rb_bounds bounds, ulong offset, ulong bytes, long far,
                                  uint access) {
  if (__builtin_expect(!far & (bytes <= bounds.size) & (offset <= bounds.size - bytes), 1)) return true;
  state->strays++;
  opencl_rb_record(state->report, state->item, access, bounds.size, bounds.object, bounds.unit, offset, far);
  return false;
}

// A loop that waits for a value from beyond its memory would go on for ever.
OPENCL_RB_STATIC bool opencl_rb_runs_away(opencl_rb_state *state) {
  volatile __global uint *has_run_away = state->report + 4;
  if (state->strays > OPENCL_RB_MOST_STRAYS) *has_run_away = 1;
  return state->strays && *has_run_away;
}

// A vector that lies across an edge keeps the part that is within.
#define OPENCL_RB_SALVAGE(NAME, SPACE) \
  OPENCL_RB_STATIC __attribute__((noinline)) void NAME(uchar *to, ulong bytes, ulong base, ulong size, ulong offset) { \
    for (ulong at = 0; at < bytes; at++) to[at] = offset + at < size ? ((SPACE const uchar *)(size_t)base)[offset + at] : 0; \
  }
OPENCL_RB_SALVAGE(opencl_rb_salvage, )
OPENCL_RB_SALVAGE(opencl_rb_salvage__private, __private)
OPENCL_RB_SALVAGE(opencl_rb_salvage__global, __global)
OPENCL_RB_SALVAGE(opencl_rb_salvage__constant, __constant)
OPENCL_RB_SALVAGE(opencl_rb_salvage__local, __local)
