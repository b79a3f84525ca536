// Sorts short rows by a bitonic network, eight at a time: each row is a lane of the vectors in local memory.
#if POSITIONS
#define ORDER_PAIR(low, high) {                                                                 \
    ORDERS a = orders[low], b = orders[high], at = places[low], other = places[high];           \
    MASKS swaps = (b < a) | ((b == a) & (other < at));                                          \
    orders[low] = swaps ? b : a, orders[high] = swaps ? a : b;                                  \
    places[low] = swaps ? other : at, places[high] = swaps ? at : other;                        \
  }
#else
#define ORDER_PAIR(low, high) {                                  \
    ORDERS a = orders[low], b = orders[high];                    \
    orders[low] = b < a ? b : a, orders[high] = b < a ? a : b;   \
  }
#endif

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void orb_sort(global RESULT *out, global const KEY *in, ulong start, ulong rows, int length, int each) {
  local ORDERS orders[LONGEST], places[POSITIONS ? LONGEST : 1];
  ulong first = (ulong)get_group_id(0) * each;
#pragma unroll 1
  for (ulong top = first; top < min(first + each, rows); top += 8) {
    int lanes = min(rows - top, (ulong)8), lost = 0;
#pragma unroll 1
    for (int lane = 0; lane < 8; lane++) {
      global const KEY *row = in + start + (top + min(lane, lanes - 1)) * length;
      int is_any_lost = 0;
      for (long i = 0; i < length; i++) {
        ((local ORDER *)orders)[i * 8 + lane] = orb_order_of(row[i]);
        is_any_lost |= orb_is_lost(row[i]);
      }
      lost |= is_any_lost << lane;
    }
    if (POSITIONS)
      for (int i = 0; i < length; i++) places[i] = (ORDERS)(i);

    // Every pair puts its lesser first, so places past the end can be left out.
#pragma unroll 1
    for (long size = 2; size < 2 * length; size *= 2) {
#pragma unroll 1
      for (long block = 0; block < length; block += size)
#pragma unroll 1
        for (long high = block + size / 2; high < min(block + size, (long)length); high++) ORDER_PAIR(high ^ (size - 1), high)
#pragma unroll 1
      for (long apart = size / 4; apart > 0; apart /= 2)
#pragma unroll 1
        for (long high = apart; high < length; high = (high + 1) | apart) ORDER_PAIR(high - apart, high)
    }

#pragma unroll 1
    for (int lane = 0; lane < lanes; lane++) {
      global RESULT *row = out + (top + lane) * length;
#if POSITIONS
      for (long i = 0; i < length; i++) row[i] = ((local ORDER *)places)[i * 8 + lane];
#else
      for (long i = 0; i < length; i++) row[i] = orb_key_of(((local ORDER *)orders)[i * 8 + lane]);
      if (lost >> lane & 1) orb_restore(row, in + start + (top + lane) * length, length);
#endif
    }
  }
}
