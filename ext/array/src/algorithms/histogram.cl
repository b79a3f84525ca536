kernel void orb_histogram(global uint *counts, global const T *values, ulong start, uint count, global const T *edges, int bins) {
#if LOCAL_BINS
  local uint tally[LOCAL_BINS];
  for (int bin = get_local_id(0); bin < bins; bin += get_local_size(0)) tally[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  global uint *tally = counts;
#endif
  T low = edges[0], high = edges[bins], scale = bins / (high - low);
#if ALONE
  uint each = (count + get_num_groups(0) - 1) / get_num_groups(0), first = get_group_id(0) * each;
  for (uint i = first; i < min(first + each, count); i++) {
#else
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
#endif
    T value = values[start + i];
    if (!(value >= low && value <= high)) continue;
    // Rounding may put the guess off; the edges decide.
    T guess = (value - low) * scale;
    int bin = guess < bins - 1 ? min((int)guess, bins - 1) : bins - 1;
    while (bin > 0 && value < edges[bin]) bin--;
    while (bin < bins - 1 && value >= edges[bin + 1]) bin++;
#if ALONE && LOCAL_BINS
    tally[bin]++;
#else
    atomic_inc(&tally[bin]);
#endif
  }
#if LOCAL_BINS
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = get_local_id(0); bin < bins; bin += get_local_size(0))
    if (tally[bin]) atomic_add(&counts[bin], tally[bin]);
#endif
}
