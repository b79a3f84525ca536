// Leaves a gap after each ROUNDS entries, so that the items' runs start in different memory banks.
#define SPREAD(i) ((i) + (i) / ROUNDS)

// A team takes one tile. It gives the tile's total, or scans the tile on from its carry.
// Values meet strictly in order, so `combine` need not be commutative.
kernel void tiles(global VALUE *restrict out, global VALUE *restrict totals, global const VALUE *restrict carries,
                  INDEX tiles, VALUE identity, INDEX length, int exclusive, PARAMETERS) {
  local VALUE quads[SPREAD(TEAM * ROUNDS)], runs[2][TEAM];
  uint member = get_local_id(0);
  // The second pass goes backwards, to start with what the first left in the cache.
  INDEX tile = out ? get_num_groups(0) - 1 - get_group_id(0) : get_group_id(0);
  INDEX base = tile / tiles * length, start = tile % tiles * (TEAM * ROUNDS * 4);
  bool is_whole = base % 4 == 0 && start + TEAM * ROUNDS * 4 <= length;

  VALUE4 values[ROUNDS];
  if (is_whole) {
#pragma unroll
    for (uint round = 0; round < ROUNDS; round++) values[round] = FETCH4(base + start + (round * TEAM + member) * 4);
  } else {
#pragma unroll
    for (uint round = 0; round < ROUNDS; round++) {
      INDEX at = start + (round * TEAM + member) * 4;
      VALUE4 four = (VALUE4)(identity);
#pragma unroll 1
      for (uint lane = 0; lane < 4; lane++) four = (VALUE4)(four.s123, (VALUE)(at + lane < length ? FETCH(base + at + lane) : identity));
      values[round] = four;
    }
  }
#pragma unroll
  for (uint round = 0; round < ROUNDS; round++) {
    values[round].s1 = combine(values[round].s0, values[round].s1);
    values[round].s2 = combine(values[round].s1, values[round].s2);
    values[round].s3 = combine(values[round].s2, values[round].s3);
    quads[SPREAD(round * TEAM + member)] = values[round].s3;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  VALUE run = identity;
#pragma unroll
  for (uint k = 0; k < ROUNDS; k++) {
    VALUE next = combine(run, quads[SPREAD(member * ROUNDS + k)]);
    quads[SPREAD(member * ROUNDS + k)] = run;
    run = next;
  }
  uint side = 0;
  runs[side][member] = run;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (uint distance = 1; distance < TEAM; distance *= 2) {
    if (member >= distance) run = combine(runs[side][member - distance], run);
    side ^= 1;
    runs[side][member] = run;
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  if (totals && member == TEAM - 1) totals[tile] = run;
  if (!out) return;
  VALUE carry = carries ? carries[tile] : identity;
#pragma unroll
  for (uint round = 0; round < ROUNDS; round++) {
    uint quad = round * TEAM + member, owner = quad / ROUNDS;
    VALUE within = owner ? combine(runs[side][owner - 1], quads[SPREAD(quad)]) : quads[SPREAD(quad)];
    VALUE before = combine(carry, within);
    VALUE4 own = values[round];
    VALUE4 four = (VALUE4)(combine(before, own.s0), combine(before, own.s1), combine(before, own.s2), combine(before, own.s3));
    if (exclusive) four = (VALUE4)(before, four.s012);
    INDEX at = start + quad * 4;
    if (is_whole) {
      *(global VALUE4 *)(out + base + at) = four;
    } else {
      if (at < length) out[base + at] = four.s0;
      if (at + 1 < length) out[base + at + 1] = four.s1;
      if (at + 2 < length) out[base + at + 2] = four.s2;
      if (at + 3 < length) out[base + at + 3] = four.s3;
    }
  }
}

kernel void short_rows(global VALUE *restrict out, INDEX rows, VALUE identity, INDEX length, int exclusive, PARAMETERS) {
  INDEX row = (INDEX)get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (row >= rows) return;
  VALUE before = identity;
  for (INDEX i = row * length; i < (row + 1) * length; i++) {
    VALUE next = combine(before, FETCH(i));
    out[i] = exclusive ? before : next;
    before = next;
  }
}
