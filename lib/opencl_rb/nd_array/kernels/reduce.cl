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

#define BATCH 8
#define MERGE_FOUR {                     \
    VALUE4 four = FETCH4(base + at);     \
    a = merge(a, lift(four.s0, at));     \
    b = merge(b, lift(four.s1, at + 1)); \
    c = merge(c, lift(four.s2, at + 2)); \
    d = merge(d, lift(four.s3, at + 3)); \
  }

// A team folds one chunk of one row.
kernel void rows(global RESULT *results, global void *partials, ELEMENT identity, INDEX length, INDEX chunks, PARAMETERS) {
  local accumulator shared[TEAM];
  INDEX group = get_group_id(0), base = group / chunks * length, start = group % chunks * (TEAM * STEPS * 4);
  INDEX stop = min(length, (INDEX)(start + TEAM * STEPS * 4));
  uint member = get_local_id(0);
  INDEX at = start + member * 4;
  accumulator a = NOTHING, b = a, c = a, d = a;
#ifdef FETCH
  if (base % 4 == 0) {
    // With no test between them, these loads are all in flight at once.
    while (at + (BATCH - 1) * TEAM * 4 + 4 <= stop) {
#pragma unroll
      for (int load = 0; load < BATCH; load++, at += TEAM * 4) MERGE_FOUR
    }
    for (; at + 4 <= stop; at += TEAM * 4) MERGE_FOUR
  }
#endif
  for (; at < stop; at += TEAM * 4) {
    a = merge(a, ITEM(base + at, at));
    if (at + 1 < stop) b = merge(b, ITEM(base + at + 1, at + 1));
    if (at + 2 < stop) c = merge(c, ITEM(base + at + 2, at + 2));
    if (at + 3 < stop) d = merge(d, ITEM(base + at + 3, at + 3));
  }
  shared[member] = merge(merge(a, b), merge(c, d));
  for (uint width = TEAM / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < width) shared[member] = merge(shared[member], shared[member + width]);
  }
  if (member == 0) put(shared[0], group, results, partials);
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
