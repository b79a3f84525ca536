// Finds the best `wanted` of each piece of each row, best first, and of equals the earlier. `origins` has the
// positions of keys that an earlier round has picked.
#define PARAMETERS global KEY *out, global long *out_origins, global const KEY *in, global const long *origins, ulong start, \
                   ulong length, ulong span, ulong pieces, ulong out_length, int wanted, int has_origins, int is_largest
#define FIND_PIECE \
  ulong row = get_group_id(0) / pieces, piece = get_group_id(0) % pieces, first = row * length + piece * span; \
  ulong to = row * out_length + piece * wanted; \
  int filled = min(span, length - piece * span); \
  KEY flip = is_largest ? (KEY)~(KEY)0 : 0
#define PUT(rank, place) \
  out[to + (rank)] = in[start + first + (place)], \
  out_origins[to + (rank)] = has_origins ? origins[first + (place)] : (long)(piece * span + (place))

#if ALONE
// Few keys beat the worst of the best so far, and those are inserted in order.
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void orb_topk(PARAMETERS) {
  FIND_PIECE;
  KEY best[MOST], worst = 0;
  int places[MOST], count = 0;
#pragma unroll 1
  for (long i = 0; i < filled; i++) {
    KEY order = orb_order_of(in[start + first + i]) ^ flip;
    if (order >= worst && count == wanted) continue;
    int at = count < wanted ? count++ : count - 1;
#pragma unroll 1
    for (; at > 0 && best[at - 1] > order; at--) best[at] = best[at - 1], places[at] = places[at - 1];
    best[at] = order, places[at] = i;
    worst = best[count - 1];
  }
#pragma unroll 1
  for (int rank = 0; rank < count; rank++) PUT(rank, places[rank]);
}
#else
// Each work-item holds EACH keys. In each round the group finds the best of those that are left: the least high
// word, of those the least low word, and of those the least place.
#define NONE INT_MAX

kernel void orb_topk(PARAMETERS) {
  local uint least[3 * MOST];
  FIND_PIECE;
  int id = get_local_id(0), team = get_local_size(0), own_place = 0, winner = 0;
  for (int i = id; i < 3 * wanted; i += team) least[i] = UINT_MAX;
  KEY orders[EACH], own = 0;
  uint left = 0;
#pragma unroll
  for (int i = 0; i < EACH; i++) {
    orders[i] = orb_order_of(in[start + first + min(i * team + id, filled - 1)]) ^ flip;
    left |= (uint)(i * team + id < filled) << i;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
  for (int rank = 0; rank < min(wanted, filled); rank++) {
    if (own_place == winner) {
      own = (KEY)~(KEY)0, own_place = NONE;
#pragma unroll
      for (int i = EACH - 1; i >= 0; i--)
        if ((left >> i & 1) && orders[i] <= own) own = orders[i], own_place = i * team + id;
    }
    bool is_in = own_place != NONE;
#define NARROW_TO(part, word)                              \
    if (is_in) atomic_min(&least[3 * rank + part], word);  \
    barrier(CLK_LOCAL_MEM_FENCE);                          \
    is_in = is_in && least[3 * rank + part] == (word);
    if (sizeof(KEY) == 8) { NARROW_TO(0, (uint)((ulong)own >> 32)) }
    NARROW_TO(1, (uint)own)
    NARROW_TO(2, (uint)own_place)
    winner = least[3 * rank + 2];
    if (own_place == winner) {
      PUT(rank, winner);
      left &= ~(1u << winner / team);
    }
  }
}
#endif
