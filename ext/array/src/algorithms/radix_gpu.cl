// The radix sort for any GPU. Each of a group's TEAM work-items takes ITEMS neighbouring keys, and has a counter
// of its own for each digit.
#define TILE (TEAM * ITEMS)

kernel void orb_sort_count(global INDEX *counts, global const KEY *in, INDEX length, INDEX tile_size, INDEX tiles, uint shift) {
  local uint tally[DIGITS];
  INDEX group = get_group_id(0), row = group / tiles, tile = group % tiles;
  uint member = get_local_id(0), filled = min((INDEX)(length - tile * TILE), (INDEX)TILE);
  for (uint digit = member; digit < DIGITS; digit += TEAM) tally[digit] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = member; i < filled; i += TEAM) atomic_inc(&tally[orb_digit_of(in[row * length + tile * TILE + i], shift)]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint digit = member; digit < DIGITS; digit += TEAM) counts[COUNT_AT(row, digit, tile)] = tally[digit];
}

kernel void orb_sort_scatter(global KEY *out, global INDEX *positions_out, global const KEY *in, global const INDEX *positions,
                             global const INDEX *starts, INDEX length, INDEX tile_size, INDEX tiles, uint shift) {
  local ushort ranks[DIGITS][TEAM + 2];
  INDEX group = get_group_id(0), row = group / tiles, tile = group % tiles, first = row * length + tile * TILE;
  uint member = get_local_id(0), past = min((INDEX)(length - tile * TILE), (INDEX)((member + 1) * ITEMS));
  for (uint digit = 0; digit < DIGITS; digit++) ranks[digit][member] = 0;
  for (uint i = member * ITEMS; i < past; i++) ranks[orb_digit_of(in[first + i], shift)][member]++;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint digit = member; digit < DIGITS; digit += TEAM) {
    for (uint other = 0, before = 0; other < TEAM; other++) {
      uint own = ranks[digit][other];
      ranks[digit][other] = before;
      before += own;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = member * ITEMS; i < past; i++) {
    KEY key = in[first + i];
    uint digit = orb_digit_of(key, shift);
    INDEX place = starts[COUNT_AT(row, digit, tile)] + ranks[digit][member]++;
    out[place] = key;
    if (POSITIONS) positions_out[place] = shift ? positions[first + i] : tile * TILE + i;
  }
}
