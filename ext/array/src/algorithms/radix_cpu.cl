// A CPU's radix sort: one work-item goes through each tile.

kernel void orb_sort_count(global INDEX *counts, global const KEY *in, INDEX length, INDEX tile_size, INDEX tiles, uint shift) {
  INDEX row = get_global_id(0) / tiles, tile = get_global_id(0) % tiles;
  global const KEY *keys = in + row * length;
  uint tally[DIGITS];
  for (uint digit = 0; digit < DIGITS; digit++) tally[digit] = 0;
  for (INDEX i = tile * tile_size, stop = min(length, i + tile_size); i < stop; i++) tally[orb_digit_of(keys[i], shift)]++;
  for (uint digit = 0; digit < DIGITS; digit++) counts[COUNT_AT(row, digit, tile)] = tally[digit];
}

kernel void orb_sort_scatter(global KEY *out, global INDEX *positions_out, global const KEY *in, global const INDEX *positions,
                    global const INDEX *starts, INDEX length, INDEX tile_size, INDEX tiles, uint shift) {
  INDEX row = get_global_id(0) / tiles, tile = get_global_id(0) % tiles;
  global const KEY *keys = in + row * length;
  INDEX next[DIGITS];
  for (uint digit = 0; digit < DIGITS; digit++) next[digit] = starts[COUNT_AT(row, digit, tile)];
  for (INDEX i = tile * tile_size, stop = min(length, i + tile_size); i < stop; i++) {
    INDEX place = next[orb_digit_of(keys[i], shift)]++;
    out[place] = keys[i];
    if (POSITIONS) positions_out[place] = shift ? positions[row * length + i] : i;
  }
}
