kernel void take(global T *out, INDEX count, global const T *in, ulong start, global const long *indices, INDEX inner,
                 INDEX taken, INDEX side) {
  INDEX i = (INDEX)get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (i >= count) return;
  long index = indices[i / inner % taken];
  out[i] = in[start + (i / inner / taken * side + (INDEX)(index < 0 ? index + side : index)) * inner + i % inner];
}
