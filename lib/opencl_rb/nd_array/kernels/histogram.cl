kernel void histogram(global uint *counts, global const T *values, ulong start, uint count, global const T *edges, int bins) {
#if LOCAL_BINS
  local uint tally[LOCAL_BINS];
  for (int bin = get_local_id(0); bin < bins; bin += get_local_size(0)) tally[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  global uint *tally = counts;
#endif
  T low = edges[0], high = edges[bins], scale = bins / (high - low);
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
    T value = values[start + i];
    if (!(value >= low && value <= high)) continue;
    // Rounding may put the guess off; the edges decide.
    int bin = clamp(convert_int_sat((value - low) * scale), 0, bins - 1);
    while (bin > 0 && value < edges[bin]) bin--;
    while (bin < bins - 1 && value >= edges[bin + 1]) bin++;
    atomic_inc(&tally[bin]);
  }
#if LOCAL_BINS
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = get_local_id(0); bin < bins; bin += get_local_size(0))
    if (tally[bin]) atomic_add(&counts[bin], tally[bin]);
#endif
}
