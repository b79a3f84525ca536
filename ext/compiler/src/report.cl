OPENCL_RB_STATIC ulong opencl_rb_work_item(void) {
  ulong item = get_global_id(2) - get_global_offset(2);
  item = item * get_global_size(1) + (get_global_id(1) - get_global_offset(1));
  return item * get_global_size(0) + (get_global_id(0) - get_global_offset(0));
}

// The lowest work-item and the count, for reads and then for writes; and whether loops have run away.
OPENCL_RB_STATIC volatile __global uint *opencl_rb_heading(__global uint *page, uint slot) {
  return page + (OPENCL_RB_OVERFLOW + 3 * slot) * 8;
}

// Only a work-item that is lower than all before it gets a record, so the lowest is among a few.
// The caller fills in the second word and the third.
OPENCL_RB_STATIC __global ulong *opencl_rb_new_record(__global uint *page, uint slot, ulong item, uint object, uint access) {
  uint is_write = access & 1, rank = item < 0xfffffffe ? ~(uint)item : 1, place = OPENCL_RB_OVERFLOW + 3 * slot + 1 + is_write;
  volatile __global uint *lowest = opencl_rb_heading(page, slot) + 2 * is_write;
  if (*lowest >= rank || atomic_max(lowest, rank) >= rank) return 0;
  if (atomic_inc(lowest + 1) && (place = 1 + atomic_inc(page)) >= OPENCL_RB_OVERFLOW) return 0;
  __global ulong *record = (__global ulong *)page + 4 * place;
  record[0] = item;
  record[3] = (ulong)(slot + 1) << 48 | (ulong)(ushort)object << 32 | access;
  return record;
}

