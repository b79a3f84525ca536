// `fault` has its number from 1, and two details.
OPENCL_RB_STATIC void orb_report(__global uint *page, uint slot, ulong4 fault) {
  __global ulong *record = opencl_rb_new_record(page, slot, opencl_rb_work_item(), 0, 2 * (uint)fault.s0 - 1);
  if (record) record[1] = fault.s1, record[2] = fault.s2;
}

// == printing
// Gives the word at which the entry's values go, or 0 if there is no room.
OPENCL_RB_STATIC uint orb_begin_entry(__global uint *page, uint number, uint count) {
  volatile __global uint *taken = page + 2 * ORB_LOG, *lost = taken + 1;
  uint at = *taken < ORB_LOG_WORDS ? atomic_add(taken, 2 + count) : ORB_LOG_WORDS;
  if (at + 2 + count >= ORB_LOG_WORDS) {
    atomic_inc(lost);
    return 0;
  }
  __global ulong *entry = (__global ulong *)page + ORB_LOG + 1 + at;
  entry[0] = opencl_rb_work_item();
  entry[1] = number;
  return ORB_LOG + 3 + at;
}

OPENCL_RB_STATIC void orb_add_to_entry(__global uint *page, uint entry, uint at, ulong value) {
  if (entry) ((__global ulong *)page)[entry + at] = value;
}
