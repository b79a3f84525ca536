// A work-item makes EACH binary searches in step, so that their loads overlap. NaN comes last.
// A group first copies the elements of the first LEVELS steps to local memory, as a heap.
#define LESS(a, b) (((a) < (b)) | (((b) != (b)) & ((a) == (a))))
#define LIES_BEFORE(element, value) (RIGHT ? !LESS(value, element) : LESS(element, value))
#define EACH_SEARCH _Pragma("unroll") for (int k = 0; k < EACH; k++)

kernel void orb_searchsorted(global long *places, global const T *sorted, ulong start, INDEX length, global const T *values,
                             ulong values_start, ulong count) {
  sorted += start;
#if LEVELS
  local T heap[1 << LEVELS];
  for (uint node = 1 + get_local_id(0); node < 1 << LEVELS; node += get_local_size(0)) {
    INDEX low = 0, left = length;
    for (int bit = 30 - clz(node); bit >= 0; bit--, left -= left / 2) low += node >> bit & 1 ? left / 2 : 0;
    heap[node] = sorted[low + left / 2 - 1];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  for (ulong first = get_group_id(0) * get_local_size(0) * EACH + get_local_id(0); first < count; first += get_global_size(0) * EACH) {
    T wanted[EACH];
    INDEX low[EACH], left = length;
    EACH_SEARCH wanted[k] = values[values_start + min((ulong)(first + k * get_local_size(0)), count - 1)], low[k] = 0;
#if LEVELS
    uint node[EACH];
    EACH_SEARCH node[k] = 1;
    for (int level = 0; level < LEVELS; level++, left -= left / 2) EACH_SEARCH {
      T element = heap[node[k]];
      bool is_later = LIES_BEFORE(element, wanted[k]);
      node[k] = 2 * node[k] + is_later, low[k] += is_later ? left / 2 : 0;
    }
#endif
    for (; left > 1; left -= left / 2) EACH_SEARCH {
      T element = sorted[low[k] + left / 2 - 1];
      low[k] += LIES_BEFORE(element, wanted[k]) ? left / 2 : 0;
    }
    EACH_SEARCH {
      T element = sorted[low[k]];
      if (first + k * get_local_size(0) < count) places[first + k * get_local_size(0)] = low[k] + LIES_BEFORE(element, wanted[k]);
    }
  }
}
