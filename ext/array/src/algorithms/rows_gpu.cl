// Sorts short rows by a bitonic network. A team takes a row, and each member holds EACH entries in registers.
// An entry is a key's order; with POSITIONS, its place comes after that, which makes the sort stable.
#if !POSITIONS
typedef ORDER orb_entry;
#define ENTRY(order, place) (order)
#elif KEY_BYTES <= 4
typedef ulong orb_entry;
#define ENTRY(order, place) ((ulong)(order) << 32 | (place))
#define PLACE(entry) ((uint)(entry))
#else
typedef ulong2 orb_entry;
#define ENTRY(order, place) ((ulong2)((order), (place)))
#define PLACE(entry) ((entry).y)
#endif

#if POSITIONS && KEY_BYTES == 8
#define PRECEDES(a, b) ((a).x < (b).x || ((a).x == (b).x && (a).y < (b).y))
#define FIRST(a, b) (PRECEDES(a, b) ? (a) : (b))
#define LAST(a, b) (PRECEDES(a, b) ? (b) : (a))
#else
#define FIRST min
#define LAST max
#endif

#define EACH_ENTRY _Pragma("unroll") for (int i = 0; i < EACH; i++)
// The padding puts the members' runs in different memory banks.
#define SLOT(id, i) ((id) * (EACH + 1) + (i))
#define ORDER_PAIRS(partner) EACH_ENTRY if (i < (partner)) { \
    orb_entry first = FIRST(own[i], own[partner]);           \
    own[partner] = LAST(own[i], own[partner]);               \
    own[i] = first;                                          \
  }

#if SHUFFLES
static uint orb_shuffle_word(uint own, int bits) {
  uint other;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(other) : "r"(own), "r"(bits));
  return other;
}

static orb_entry orb_shuffle(orb_entry own, int bits) {
  union { orb_entry entry; uint words[sizeof(orb_entry) / 4]; } parts = {own};
#pragma unroll
  for (int word = 0; word < sizeof(orb_entry) / 4; word++) parts.words[word] = orb_shuffle_word(parts.words[word], bits);
  return parts.entry;
}
#define FROM_WARP(bits, turn) if ((bits) < 32) { EACH_ENTRY other[i] = orb_shuffle(own[i ^ (turn)], bits); } else
#else
#define FROM_WARP(bits, turn)
#endif

// Meets the member whose id differs in `bits`, with its entries reversed if `turn` is EACH - 1.
#define EXCHANGE(bits, turn, is_lower) {                                                \
    orb_entry other[EACH];                                                              \
    FROM_WARP(bits, turn) {                                                             \
      barrier(CLK_LOCAL_MEM_FENCE);                                                     \
      EACH_ENTRY shared[SLOT(id, i)] = own[i];                                          \
      barrier(CLK_LOCAL_MEM_FENCE);                                                     \
      EACH_ENTRY other[i] = shared[SLOT(id ^ (bits), i ^ (turn))];                      \
    }                                                                                   \
    EACH_ENTRY own[i] = (is_lower) ? FIRST(own[i], other[i]) : LAST(own[i], other[i]);  \
  }

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void orb_sort(global RESULT *out, global const KEY *in, ulong start, ulong rows, int length, int team_bits) {
  local orb_entry shared[SLOT(GROUP, 0)];
  local int has_lost[GROUP];
  int id = get_local_id(0), team = 1 << team_bits, member = id & (team - 1), leader = id - member;
  ulong wanted = ((ulong)get_group_id(0) * GROUP + id) >> team_bits, row = min(wanted, rows - 1);
  in += start + row * length;
  out += row * length;

  orb_entry own[EACH];
  bool is_any_lost = false;
  EACH_ENTRY {
    int place = i * team + member;
    KEY key = in[min(place, length - 1)];
    is_any_lost |= orb_is_lost(key);
    own[i] = ENTRY(place < length ? (ORDER)orb_order_of(key) : ~(ORDER)0, place);
  }
  has_lost[id] = 0;

#pragma unroll
  for (int size = 2; size <= EACH; size *= 2) {
    ORDER_PAIRS(i ^ (size - 1))
#pragma unroll
    for (int apart = EACH / 4; apart > 0; apart /= 2)
      if (apart <= size / 4) ORDER_PAIRS(i ^ apart)
  }
#pragma unroll 1
  for (int size = 2; size <= team; size *= 2) {
    EXCHANGE(size - 1, EACH - 1, !(member & size / 2))
#pragma unroll 1
    for (int apart = size / 4; apart > 0; apart /= 2) EXCHANGE(apart, 0, !(member & apart))
#pragma unroll
    for (int apart = EACH / 2; apart > 0; apart /= 2) ORDER_PAIRS(i ^ apart)
  }

  // Through local memory, so that neighbours store side by side.
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_ENTRY shared[SLOT(id, i)] = own[i];
  if (!POSITIONS && is_any_lost) atomic_or(&has_lost[leader], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_ENTRY {
    uint place = i * team + member;
    orb_entry entry = shared[SLOT(leader + place / EACH, place % EACH)];
#if POSITIONS
    if (wanted < rows && place < length) out[place] = PLACE(entry);
#else
    if (wanted < rows && place < length) out[place] = orb_key_of(entry);
#endif
  }
#if INFINITE && !POSITIONS
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (wanted < rows && member == 0 && has_lost[leader]) orb_restore(out, in, length);
#endif
}
