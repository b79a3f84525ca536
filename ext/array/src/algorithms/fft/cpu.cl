// A work-item transforms eight sequences at a time, one in each lane. In local memory, a point is a vector of real
// parts and then one of imaginary parts. One kernel serves every length.
#define EIGHT(of) of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)
#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < 8; lane++)
#define ROLLED _Pragma("unroll 1")

typedef V __attribute__((aligned(sizeof(R)))) orb_loose;
typedef V2 __attribute__((aligned(sizeof(R)))) orb_loose_pairs;

static inline __attribute__((always_inline)) void orb_transpose(V *rows) {
#define TRADE(gap, low, high) EACH_LANE if (!(lane & gap)) { \
      V2 both = (V2)(rows[lane], rows[lane + gap]); \
      rows[lane] = both.low, rows[lane + gap] = both.high; \
    }
  TRADE(1, s08194c5d, s2a3b6e7f)
  TRADE(2, s018945cd, s23ab67ef)
  TRADE(4, s012389ab, s4567cdef)
  V second = rows[1], sixth = rows[5];
  rows[1] = rows[2], rows[2] = second, rows[5] = rows[6], rows[6] = sixth;
}

// `firsts` has each sequence's first point. Past the last sequence, the lanes repeat it.
static __attribute__((noinline)) void orb_gather(local V *to, global const C *in, const INDEX *firsts, INDEX stride, uint length) {
  uint point = 0;
  if (stride > 1 && firsts[7] == firsts[0] + 7) {
    ROLLED for (; point < length; point++) {
      V2 pairs = *(global const orb_loose_pairs *)(in + firsts[0] + point * stride);
      to[2 * point] = pairs.even, to[2 * point + 1] = pairs.odd;
    }
  }
  ROLLED for (; stride == 1 && point + 4 <= length; point += 4) {
    V rows[8];
    EACH_LANE rows[lane] = *(global const orb_loose *)(in + firsts[lane] + point);
    orb_transpose(rows);
    EACH_LANE to[2 * point + lane] = rows[lane];
  }
  ROLLED for (; point < length; point++) {
#define POINT(lane) in[firsts[lane] + point * stride]
    V2 pairs = (V2)(EIGHT(POINT));
    to[2 * point] = pairs.even, to[2 * point + 1] = pairs.odd;
  }
}

static __attribute__((noinline)) void orb_deliver(global C *out, local const V *from, const INDEX *firsts, INDEX stride, uint length, C scale) {
  uint point = 0;
  if (stride > 1 && firsts[7] == firsts[0] + 7) {
    ROLLED for (; point < length; point++) {
      V2 parts = (V2)(from[2 * point] * scale.x, from[2 * point + 1] * scale.y);
      *(global orb_loose_pairs *)(out + firsts[0] + point * stride) = parts.s08192a3b4c5d6e7f;
    }
  }
  ROLLED for (; stride == 1 && point + 4 <= length; point += 4) {
    V rows[8];
    EACH_LANE rows[lane] = from[2 * point + lane] * (lane % 2 ? scale.y : scale.x);
    orb_transpose(rows);
    EACH_LANE *(global orb_loose *)(out + firsts[lane] + point) = rows[lane];
  }
  ROLLED for (; point < length; point++) {
    local const R *parts = (local const R *)(from + 2 * point);
    EACH_LANE out[firsts[lane] + point * stride] = (C)(parts[lane], parts[8 + lane]) * scale;
  }
}

#define STAGE(radix) case radix:                                                                   \
    ROLLED for (uint block = 0; block < apart; block += done) ROLLED for (uint at = 0; at < done; at++) { \
      V re[radix], im[radix];                                                                      \
      local V *read = from + 2 * (block + at), *written = to + 2 * (block * radix + at);           \
      EACH_LEG(radix) re[leg] = read[2 * leg * apart], im[leg] = read[2 * leg * apart + 1];        \
      if (done > 1) EACH_LEG(radix) if (leg > 0) {                                                 \
        C turn = turns[leg * done + at];                                                           \
        TURN(re[leg], im[leg], turn.x, turn.y)                                                     \
      }                                                                                            \
      orb_dft##radix(re, im);                                                                      \
      EACH_LEG(radix) written[2 * leg * done] = re[leg], written[2 * leg * done + 1] = im[leg];    \
    }                                                                                              \
    break;

static __attribute__((noinline)) void orb_stage(local V *to, local V *from, global const C *turns, uint radix, ulong done, ulong apart) {
#pragma OPENCL FP_CONTRACT ON
  switch (radix) { CASES }
}

static __attribute__((noinline)) void orb_turn_all(local V *points, global const C *levels, uint low_bits, const INDEX *steps, uint length) {
#pragma OPENCL FP_CONTRACT ON
  bool is_shared = true;
  EACH_LANE is_shared &= steps[lane] == steps[0];
  ROLLED for (uint point = 1; point < length; point++) {
#define TURN_OF(lane) orb_turn(levels, low_bits, steps[lane] * point)
    if (is_shared) {
      C turn = TURN_OF(0);
      TURN(points[2 * point], points[2 * point + 1], turn.x, turn.y)
    } else {
      V2 all = (V2)(EIGHT(TURN_OF));
      TURN(points[2 * point], points[2 * point + 1], all.even, all.odd)
    }
  }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void orb_fft(PARAMETERS) {
  local V room[4 * LONGEST + 2];
  INDEX each = ((sequences + 7) / 8 + get_num_groups(0) - 1) / get_num_groups(0) * 8, past = min((INDEX)(get_group_id(0) + 1) * each, sequences);
  ROLLED for (INDEX first = get_group_id(0) * each; first < past; first += 8) {
    INDEX read[8], written[8], steps[8];
    ROLLED for (int lane = 0; lane < 8; lane++) {
      INDEX sequence = min(first + lane, sequences - 1);
      read[lane] = FIRST_POINT(sequence, read_stride, length), written[lane] = FIRST_POINT(sequence, write_stride, length);
      steps[lane] = STEP_OF(sequence);
    }
    // PoCL moves a kernel's local memory, but not an address in it that has been folded into another function.
    local V *from = room + 4 * (LONGEST - length), *to = from + 2 * length + 2;
    orb_gather(from, in + start, read, read_stride, length);
    if (conjugating < 0) ROLLED for (uint point = 0; point < length; point++) from[2 * point + 1] = -from[2 * point + 1];
    if (write_stride > inner) orb_turn_all(from, turns + length, low_bits, steps, length);
    uint done = 1;
    ROLLED for (ulong rest = radices; rest; rest >>= 4) {
      uint radix = (rest & 15) + 1;
      orb_stage(to, from, turns, radix, done, length / radix);
      local V *filled = to;
      to = from, from = filled, done *= radix;
    }
    orb_deliver(out, from, written, write_stride, length, (C)(real_scale, imaginary_scale));
  }
}
