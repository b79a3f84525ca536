// A work-item makes EACH binary searches in step, so that their loads overlap. NaN comes last.
#define LESS(a, b) (((a) < (b)) | (((b) != (b)) & ((a) == (a))))
#define LIES_BEFORE(element, value) (RIGHT ? !LESS(value, element) : LESS(element, value))
#define EACH_SEARCH _Pragma("unroll") for (int k = 0; k < EACH; k++)

kernel void orb_searchsorted(global long *places, global const T *sorted, ulong start, INDEX length, global const T *values,
                             ulong values_start, ulong count) {
  ulong first = (ulong)get_group_id(0) * get_local_size(0) * EACH + get_local_id(0);
  sorted += start;
  T wanted[EACH];
  INDEX low[EACH];
  EACH_SEARCH wanted[k] = values[values_start + min(first + k * get_local_size(0), count - 1)], low[k] = 0;
  for (INDEX left = length; left > 1; left -= left / 2) EACH_SEARCH {
    T element = sorted[low[k] + left / 2 - 1];
    low[k] += LIES_BEFORE(element, wanted[k]) ? left / 2 : 0;
  }
  EACH_SEARCH {
    T element = sorted[low[k]];
    if (first + k * get_local_size(0) < count) places[first + k * get_local_size(0)] = low[k] + LIES_BEFORE(element, wanted[k]);
  }
}
