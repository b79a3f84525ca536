// The portable sort: one work-item goes through each tile.

kernel void count(global INDEX *counts, global const void *in, INDEX length, INDEX tile_size, INDEX tiles, uint shift) {
  INDEX row = get_global_id(0) / tiles, tile = get_global_id(0) % tiles;
  global const KEY *keys = (global const KEY *)in + row * length;
  uint tally[DIGITS];
  for (uint digit = 0; digit < DIGITS; digit++) tally[digit] = 0;
  for (INDEX i = tile * tile_size, stop = min(length, i + tile_size); i < stop; i++) tally[digit_of(keys[i], shift)]++;
  for (uint digit = 0; digit < DIGITS; digit++) counts[COUNT_AT(row, digit, tile)] = tally[digit];
}

kernel void scatter(global void *out, global INDEX *positions_out, global const void *in, global const INDEX *positions,
                    global const INDEX *starts, INDEX length, INDEX tile_size, INDEX tiles, uint shift) {
  INDEX row = get_global_id(0) / tiles, tile = get_global_id(0) % tiles;
  global const KEY *keys = (global const KEY *)in + row * length;
  INDEX next[DIGITS];
  for (uint digit = 0; digit < DIGITS; digit++) next[digit] = starts[COUNT_AT(row, digit, tile)];
  for (INDEX i = tile * tile_size, stop = min(length, i + tile_size); i < stop; i++) {
    INDEX place = next[digit_of(keys[i], shift)]++;
    ((global KEY *)out)[place] = keys[i];
    if (POSITIONS) positions_out[place] = positions ? positions[row * length + i] : i;
  }
}

// For short rows: a key's place is the number of keys that come before it.
kernel void by_counting(global void *out, global INDEX *positions_out, global const void *in, INDEX length, INDEX total) {
  INDEX item = (INDEX)get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (item >= total) return;
  INDEX own = item % length, place = item - own;
  global const KEY *keys = (global const KEY *)in + place;
  KEY order = order_of(keys[own]);
  for (INDEX i = 0; i < length; i++) {
    KEY other = order_of(keys[i]);
    place += other < order || (other == order && i < own);
  }
  ((global KEY *)out)[place] = keys[own];
  if (POSITIONS) positions_out[place] = own;
}
