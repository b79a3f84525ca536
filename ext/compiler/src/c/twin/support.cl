// These two are vectors, since Rusticl keeps structs in memory that does not outlast a barrier.

// The memory that a pointer came from: its address, its bytes, the number of its name, and the bytes of an element.
typedef ulong4 opencl_rb_bounds;
#define opencl_rb_base x
#define opencl_rb_size y
#define opencl_rb_bounds_of(base, size, object, unit) ((ulong4)((ulong)(base), (ulong)(size), (ulong)(object), (ulong)(unit)))

// A work-item's own: where to report, which it is, how often it has strayed, and the bounds that a helper returns.
typedef ulong8 opencl_rb_state;
#define opencl_rb_page(state) ((__global uint *)(size_t)(*state).s0)
#define opencl_rb_slot(state) (*state).s1
#define opencl_rb_item(state) (*state).s2
#define opencl_rb_strays(state) (*state).s3
#define opencl_rb_returned(state) (*state).hi

OPENCL_RB_STATIC opencl_rb_state opencl_rb_begin(__global uint *page, uint slot) {
  return (ulong8)((ulong)(size_t)page, (ulong)slot, opencl_rb_work_item(), 0UL, (ulong4)0);
}

// An index so large that its offset in bytes could wrap back into range, or else 0.
OPENCL_RB_STATIC long opencl_rb_far(long index) { return ((ulong)index + (1UL << 44)) >> 45 ? index : 0; }

OPENCL_RB_STATIC OPENCL_RB_APART void opencl_rb_record(__global uint *page, uint slot, ulong item, uint access,
                                                       ulong size, uint object, uint unit, long offset, long far) {
  __global ulong *record = opencl_rb_new_record(page, slot, item, object, access);
  if (!record) return;
  record[1] = far ? far : offset < 0 ? (offset + 1) / (long)unit - 1 : ((ulong)offset > size ? offset : size) / unit;
  record[2] = size / unit;
}

// `access` is twice the site's number, and 1 more for a write.
OPENCL_RB_STATIC bool opencl_rb_fits(opencl_rb_state *state, opencl_rb_bounds bounds, ulong offset, ulong bytes, long far,
                                  uint access) {
  ulong size = bounds.opencl_rb_size;
  if (__builtin_expect(!far & (bytes <= size) & (offset <= size - bytes), 1)) return true;
  opencl_rb_strays(state) += 1;
  opencl_rb_record(opencl_rb_page(state), opencl_rb_slot(state), opencl_rb_item(state), access, size, bounds.z, bounds.w, offset, far);
  return false;
}

// A loop that waits for a value from beyond its memory would go on for ever.
OPENCL_RB_STATIC bool opencl_rb_runs_away(opencl_rb_state *state) {
  volatile __global uint *has_run_away = opencl_rb_heading(opencl_rb_page(state), opencl_rb_slot(state)) + 4;
  if (opencl_rb_strays(state) > OPENCL_RB_MOST_STRAYS) *has_run_away = 1;
  return opencl_rb_strays(state) && *has_run_away;
}

// A vector that lies across an edge keeps the part that is within.
#define OPENCL_RB_SALVAGE(NAME, SPACE) \
  OPENCL_RB_STATIC OPENCL_RB_APART void NAME(uchar *to, ulong bytes, ulong base, ulong size, ulong offset) { \
    for (ulong at = 0; at < bytes; at++) to[at] = offset + at < size ? ((SPACE const uchar *)(size_t)base)[offset + at] : 0; \
  }
OPENCL_RB_SALVAGE(opencl_rb_salvage, )
OPENCL_RB_SALVAGE(opencl_rb_salvage__private, __private)
OPENCL_RB_SALVAGE(opencl_rb_salvage__global, __global)
OPENCL_RB_SALVAGE(opencl_rb_salvage__constant, __constant)
OPENCL_RB_SALVAGE(opencl_rb_salvage__local, __local)

// The pixel that a sampler picks along a side. A coordinate that is no number picks none.
#define opencl_rb_nearest(at, side, sampling) \
  convert_long_sat((at) != (at) ? -1.0f : floor((float)(at) * ((sampling) & OPENCL_RB_NORMALIZED ? (side) : 1)))
