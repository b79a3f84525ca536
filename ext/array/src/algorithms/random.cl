// Philox4x32-10, by Salmon, Moraes, Dror and Shaw. Each work-item makes one block of 16 bytes.
// Only exact steps and fma touch the reals, so that every device gives the same bits.
#pragma OPENCL FP_CONTRACT OFF

static uint4 orb_philox(ulong seed, ulong low, ulong high, ulong block) {
  low += block;
  high += low < block;
  uint2 key = (uint2)((uint)seed, (uint)(seed >> 32));
  uint4 state = (uint4)((uint)low, (uint)(low >> 32), (uint)high, (uint)(high >> 32));
#pragma unroll
  for (int turn = 0; turn < 10; turn++) {
    ulong first = (ulong)0xD2511F53u * state.x, second = (ulong)0xCD9E8D57u * state.z;
    state = (uint4)((uint)(second >> 32) ^ state.y ^ key.x, (uint)second, (uint)(first >> 32) ^ state.w ^ key.y, (uint)first);
    key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
  }
  return state;
}

#define JOIN(a, b) a##b
#define AS(type) JOIN(as_, type)

static BLOCK orb_uniform_block(uint4 bits) {
#if !REAL
  return AS(BLOCK)(bits);
#elif LANES == 4
  return convert_float4(bits >> 8) * 0x1p-24f;
#else
  return convert_double2(as_ulong2(bits) >> 11) * 0x1p-53;
#endif
}

static void orb_store(global T *out, ulong count, ulong block, BLOCK values) {
  ulong i = block * LANES;
  if (i + LANES <= count) {
    ((global BLOCK *)out)[block] = values;
    return;
  }
  if (i < count) out[i] = values.s0;
#if LANES == 4
  if (i + 1 < count) out[i + 1] = values.s1;
  if (i + 2 < count) out[i + 2] = values.s2;
#endif
}

kernel void orb_random(global T *out, ulong count, ulong seed, ulong low, ulong high) {
  ulong block = (ulong)get_group_id(0) * get_local_size(0) + get_local_id(0);
  orb_store(out, count, block, orb_uniform_block(orb_philox(seed, low, high, block)));
}

#if NORMAL
#if LANES == 4
#define PAIR float2
#define CONSTANT(name) name##_F
#define ROOT_GUESS(x) as_float(0x5F3759DFu - (as_uint(x) >> 1))
#else
#define PAIR double2
#define CONSTANT(name) name
#define ROOT_GUESS(x) as_double(0x5FE6EB50C7B537A9UL - (as_ulong(x) >> 1))
#endif

static T orb_logarithm(T value) {
  int exponent;
  T fraction = frexp(value, &exponent);
  int is_small = fraction < CONSTANT(M_SQRT1_2);
  T x = fma(fraction, (T)(1 + is_small), (T)-1);
  return fma((T)(exponent - is_small), CONSTANT(M_LN2), LOG_SERIES * x);
}

static T orb_root(T value) {
  if (value == 0) return 0;
  T inverse = ROOT_GUESS(value);
  for (int step = 0; step < NEWTON_STEPS; step++) inverse *= fma(value * inverse, inverse * -0.5f, (T)1.5f);
  return value * inverse;
}

// The Box-Muller transform. `turn` is the angle, as a part of the whole circle.
static PAIR orb_normal_pair(T distance, T turn) {
  int quarter = convert_int(rint(turn * 4));
  T angle = fma(turn, (T)4, (T)-quarter) * CONSTANT(M_PI_2), x = angle * angle;
  PAIR point = (PAIR)(COS_SERIES, SIN_SERIES * angle);
  if (quarter & 1) point = (PAIR)(-point.y, point.x);
  return point * (orb_root(-2 * orb_logarithm(1 - distance)) * (quarter & 2 ? -1 : 1));
}

kernel void orb_normal(global T *out, ulong count, ulong seed, ulong low, ulong high) {
  ulong block = (ulong)get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (block * LANES >= count) return;
  BLOCK uniforms = orb_uniform_block(orb_philox(seed, low, high, block));
#if LANES == 4
  orb_store(out, count, block, (BLOCK)(orb_normal_pair(uniforms.s0, uniforms.s1), orb_normal_pair(uniforms.s2, uniforms.s3)));
#else
  orb_store(out, count, block, orb_normal_pair(uniforms.s0, uniforms.s1));
#endif
}
#endif
