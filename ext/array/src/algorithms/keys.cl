#define SIGN_BIT ((KEY)((KEY)1 << (8 * sizeof(KEY) - 1)))

// An unsigned number that orders as the key does. The two zeros are equal, and every NaN comes last.
static KEY orb_order_of(KEY bits) {
#if INFINITE
  KEY magnitude = bits & ~SIGN_BIT;
  if (magnitude > INFINITE) return ~(KEY)0;
  return bits & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
#else
  return SIGNED ? bits ^ SIGN_BIT : bits;
#endif
}

// The key of that order. Of the zeros and the NaNs, it is only one.
static KEY orb_key_of(KEY order) {
#if INFINITE
  return order >= SIGN_BIT ? order - SIGN_BIT : SIGN_BIT | (SIGN_BIT - order);
#else
  return SIGNED ? order ^ SIGN_BIT : order;
#endif
}

static bool orb_is_lost(KEY bits) { return INFINITE && (bits == SIGN_BIT || (KEY)(bits & ~SIGN_BIT) > INFINITE); }

// Puts a row's own zeros and NaNs, in their order, where a sort by order alone has left others.
static void orb_restore(global KEY *sorted, global const KEY *row, int length) {
  int next_zero = 0, next_nan = length;
  for (int i = 0; i < length; i++) next_zero += orb_order_of(row[i]) < SIGN_BIT, next_nan -= orb_order_of(row[i]) == (KEY)~(KEY)0;
  for (int i = 0; i < length; i++) {
    if (orb_order_of(row[i]) == SIGN_BIT && next_zero < length) sorted[next_zero++] = row[i];
    if (orb_order_of(row[i]) == (KEY)~(KEY)0 && next_nan < length) sorted[next_nan++] = row[i];
  }
}

#ifdef DIGITS
static uint orb_digit_of(KEY bits, uint shift) { return orb_order_of(bits) >> shift & (DIGITS - 1); }

// Counts lie by row, then digit, then tile: one scan of them all gives every key's place.
#define COUNT_AT(row, digit, tile) (((row) * DIGITS + (digit)) * tiles + (tile))
#endif
