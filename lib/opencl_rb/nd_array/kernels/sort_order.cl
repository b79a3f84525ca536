#define DIGITS 256
#define SIGN_BIT ((KEY)((KEY)1 << (8 * sizeof(KEY) - 1)))

// An unsigned number that orders as the key does. The two zeros are equal, and every NaN comes last.
static KEY order_of(KEY bits) {
#if INFINITE
  KEY magnitude = bits & ~SIGN_BIT;
  if (magnitude > INFINITE) return ~(KEY)0;
  return bits & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
#else
  return SIGNED ? bits ^ SIGN_BIT : bits;
#endif
}

static uint digit_of(KEY bits, uint shift) { return order_of(bits) >> shift & (DIGITS - 1); }

// Counts lie by row, then digit, then tile: one scan of them all gives every key's place.
#define COUNT_AT(row, digit, tile) (((row) * DIGITS + (digit)) * tiles + (tile))
