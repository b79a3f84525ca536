kernel void sequence(global T *out, ulong count, WIDE start, WIDE step) {
  ulong i = (ulong)get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (i < count) out[i] = (T)(start + (WIDE)i * step);
}
