// `ranks` counts the true elements up to and including each place.
kernel void orb_nonzero(global long *positions, global const INDEX *ranks, INDEX count) {
  INDEX i = (INDEX)get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (i >= count) return;
  INDEX before = i ? ranks[i - 1] : 0;
  if (ranks[i] != before) positions[before] = i;
}
