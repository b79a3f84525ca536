// A team takes one tile. It gives the tile's total, or scans the tile on from its carry.
// Values meet strictly in order, so the operation need not be commutative.

// Leaves a gap after each ROUNDS entries, so that the work-items' runs start in different memory banks.
#define SPREAD(i) ((i) + (i) / ROUNDS)
#define EACH_ROUND _Pragma("unroll") for (uint turn = 0; turn < ROUNDS; turn++)

kernel __attribute__((reqd_work_group_size(TEAM, 1, 1))) void orb_scan(PARAMETERS) {
  local VALUE fours[SPREAD(TEAM * ROUNDS)], runs[2][TEAM];
  uint member = get_local_id(0);
  // The second pass goes backwards, to start with what the first left in the cache.
  INDEX tile = TOTALS ? get_group_id(0) : get_num_groups(0) - 1 - get_group_id(0), filled = orb_length(tile, ARGUMENTS);
  VALUE identity = orb_identity(tile, ARGUMENTS);

  VALUE4 values[ROUNDS];
  EACH_ROUND {
    INDEX at = (turn * TEAM + member) * 4;
#if QUADS
    VALUE4 four = orb_fetch(tile, min(at, filled - 4), ARGUMENTS);
    values[turn] = at < filled ? four : (VALUE4)(identity);
#else
    VALUE4 four = (VALUE4)(identity);
#pragma unroll 1
    for (int lane = 0; lane < 4; lane++) four = (VALUE4)(four.s123, (VALUE)(at + lane < filled ? orb_fetch(tile, at + lane, ARGUMENTS) : identity));
    values[turn] = four;
#endif
  }
  EACH_ROUND {
    values[turn].s1 = COMBINE(values[turn].s0, values[turn].s1);
    values[turn].s2 = COMBINE(values[turn].s1, values[turn].s2);
    values[turn].s3 = COMBINE(values[turn].s2, values[turn].s3);
    fours[SPREAD(turn * TEAM + member)] = values[turn].s3;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  VALUE run = identity;
  EACH_ROUND {
    VALUE next = COMBINE(run, fours[SPREAD(member * ROUNDS + turn)]);
    fours[SPREAD(member * ROUNDS + turn)] = run;
    run = next;
  }
  uint side = 0;
  runs[side][member] = run;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (uint reach = 1; reach < TEAM; reach *= 2) {
    if (member >= reach) run = COMBINE(runs[side][member - reach], run);
    side ^= 1;
    runs[side][member] = run;
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#if TOTALS
  if (member == TEAM - 1) orb_put(tile, 0, run, ARGUMENTS);
#else
  VALUE carry = orb_carry(tile, ARGUMENTS);
  EACH_ROUND {
    uint place = turn * TEAM + member, owner = place / ROUNDS;
    VALUE before = COMBINE(carry, owner ? (VALUE)COMBINE(runs[side][owner - 1], fours[SPREAD(place)]) : fours[SPREAD(place)]);
    VALUE4 own = values[turn], four;
    four.s0 = COMBINE(before, own.s0), four.s1 = COMBINE(before, own.s1), four.s2 = COMBINE(before, own.s2), four.s3 = COMBINE(before, own.s3);
    if (EXCLUSIVE) four = (VALUE4)(before, four.s012);
    INDEX at = place * 4;
#if QUADS
    if (at < filled) orb_put(tile, at, four, ARGUMENTS);
#else
#pragma unroll
    for (int lane = 0; lane < 4; lane++, four = four.s1230)
      if (at + lane < filled) orb_put(tile, at + lane, four.s0, ARGUMENTS);
#endif
  }
#endif
}
