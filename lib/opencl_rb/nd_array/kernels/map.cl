kernel void map(global VALUE *restrict out, STRIDE start, INDEX count, PARAMETERS) {
  INDEX i = (INDEX)get_group_id(0) * get_local_size(0) + get_local_id(0);
#ifdef STRIDED
  if (i < count) out[start + target_place(i, ARGUMENTS)] = FETCH(i);
#else
  // Sixteen-byte accesses are what reaches a GPU's full bandwidth.
  i *= 4;
  if (i + 4 <= count)
    *(global VALUE4 *)(out + start + i) = FETCH4(i);
  else
    for (; i < count; i++) out[start + i] = FETCH(i);
#endif
}
