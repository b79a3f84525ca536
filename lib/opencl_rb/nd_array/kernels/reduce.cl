#if POSITIONS
typedef struct { ELEMENT value; long position; } accumulator;

static accumulator lift(ELEMENT value, long position) {
  accumulator lifted = {value, position};
  return lifted;
}

// NaN beats any number, and of equals the earlier wins.
static accumulator merge(accumulator a, accumulator b) {
  bool a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
  if (a_is_nan != b_is_nan) return a_is_nan ? a : b;
  return combine(a.value, b.value) || (!combine(b.value, a.value) && a.position < b.position) ? a : b;
}
#define FINISH(total) (total).position
#else
typedef ELEMENT accumulator;
#define lift(value, position) (value)
#define merge combine
#define FINISH(total) (total)
#endif
#define NOTHING lift(identity, LONG_MAX)

// The first pass reads the expression; each later one reads the pass before it.
#ifdef FETCH
#define ITEM(i, position) lift(FETCH(i), position)
#else
#define INDEX ulong
#define PARAMETERS global const void *earlier
#define ITEM(i, position) ((global const accumulator *)earlier)[i]
#endif

static void put(accumulator total, INDEX at, global RESULT *results, global void *partials) {
  if (partials) ((global accumulator *)partials)[at] = total;
  else results[at] = FINISH(total);
}

// The first member gets the total.
static accumulator team_total(local accumulator *shared, accumulator own) {
  uint member = get_local_id(0);
  shared[member] = own;
  for (uint width = TEAM / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < width) shared[member] = own = merge(own, shared[member + width]);
  }
  return own;
}

// A team folds one chunk of one row. With `arrivals`, the last team to end also folds the partials.
kernel void rows(global RESULT *results, global void *partials, ELEMENT identity, INDEX length, INDEX chunks,
                 global uint *arrivals, PARAMETERS) {
  local accumulator shared[TEAM];
  INDEX group = get_group_id(0), base = group / chunks * length, start = group % chunks * (TEAM * STEPS * 4);
  INDEX stop = min(length, (INDEX)(start + TEAM * STEPS * 4));
  uint member = get_local_id(0);
  INDEX at = start + member * 4;
  accumulator a = NOTHING, b = a, c = a, d = a;
#ifdef FETCH
  if (base % 4 == 0) {
#pragma unroll 8
    for (; at + 4 <= stop; at += TEAM * 4) {
      VALUE4 four = FETCH4(base + at);
      a = merge(a, lift(four.s0, at));
      b = merge(b, lift(four.s1, at + 1));
      c = merge(c, lift(four.s2, at + 2));
      d = merge(d, lift(four.s3, at + 3));
    }
  }
#endif
  for (; at < stop; at += TEAM * 4) {
    a = merge(a, ITEM(base + at, at));
    if (at + 1 < stop) b = merge(b, ITEM(base + at + 1, at + 1));
    if (at + 2 < stop) c = merge(c, ITEM(base + at + 2, at + 2));
    if (at + 3 < stop) d = merge(d, ITEM(base + at + 3, at + 3));
  }
  a = team_total(shared, merge(merge(a, b), merge(c, d)));
  if (member == 0) put(a, group, results, partials);
#if NVIDIA
  local bool is_last;
  if (!arrivals) return;
  if (member == 0) {
    asm volatile("membar.gl;" ::: "memory");
    is_last = atomic_inc(arrivals) == chunks - 1;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!is_last) return;
  asm volatile("membar.gl;" ::: "memory");
  a = b = c = d = NOTHING;
  global const accumulator *totals = partials;
#pragma unroll 4
  for (at = member * 4; at < chunks; at += TEAM * 4) {
    a = merge(a, totals[at]);
    if (at + 1 < chunks) b = merge(b, totals[at + 1]);
    if (at + 2 < chunks) c = merge(c, totals[at + 2]);
    if (at + 3 < chunks) d = merge(d, totals[at + 3]);
  }
  a = team_total(shared, merge(merge(a, b), merge(c, d)));
  if (member == 0) {
    results[0] = FINISH(a);
    *arrivals = 0;
  }
#endif
}

// An item folds one chunk for one output.
kernel void columns(global RESULT *results, global void *partials, ELEMENT identity, INDEX length, INDEX chunks, INDEX outputs,
                    INDEX output_step, INDEX step, PARAMETERS) {
  INDEX item = (INDEX)get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (item >= chunks * outputs) return;
  INDEX base = item % outputs * output_step, start = item / outputs * (STEPS * RUNS);
  INDEX stop = min(length, (INDEX)(start + STEPS * RUNS));
  accumulator total = NOTHING;
  for (; start < stop; start += STEPS) {
    accumulator run = NOTHING;
    uint steps = min((INDEX)(stop - start), (INDEX)STEPS);
#pragma unroll 8
    for (uint k = 0; k < steps; k++) run = merge(run, ITEM(base + (start + k) * step, start + k));
    total = merge(total, run);
  }
  put(total, item, results, partials);
}
