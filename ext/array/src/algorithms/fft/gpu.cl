// A group transforms TOGETHER sequences, each by a TEAM that holds its points in registers and trades them through
// local memory. Neighbouring work-items take neighbouring memory: along a sequence, or across several.
#define SPREAD(point) ((point) + (point) / 16)
#define TAKE_PLACES(is_along) \
  member = is_along ? id % TEAM : id / TOGETHER, slot = is_along ? id / TEAM : id % TOGETHER; \
  wanted = (INDEX)get_group_id(0) * TOGETHER + slot;
#define EACH_BUTTERFLY(radix)                                                                           \
  _Pragma("unroll") for (uint n = 0, own = member; n < (LENGTH / radix + TEAM - 1) / TEAM; n++, own += TEAM) \
    if (LENGTH / radix % TEAM == 0 || own < LENGTH / radix)
#define EACH_POINT(radix) EACH_BUTTERFLY(radix) EACH_LEG(radix)
#define POINT(radix) (own + leg * (LENGTH / radix))
#define RE(radix) re[n * radix + leg]
#define IM(radix) im[n * radix + leg]

#define LOAD(radix) {                                                                          \
    INDEX sequence = min(wanted, sequences - 1), stride = READS_ALONG ? 1 : read_stride;       \
    in += start + FIRST_POINT(sequence, stride, LENGTH);                                       \
    EACH_POINT(radix) {                                                                        \
      C point = in[POINT(radix) * stride];                                                     \
      RE(radix) = point.x, IM(radix) = point.y * conjugating;                                  \
    }                                                                                          \
    INDEX step = IS_TURNED ? STEP_OF(sequence) : 0;                                            \
    if (IS_TURNED) EACH_POINT(radix) {                                                         \
      C turn = orb_turn(turns + LENGTH, low_bits, step * POINT(radix));                        \
      TURN(RE(radix), IM(radix), turn.x, turn.y)                                               \
    }                                                                                          \
  }
#define STAGE(radix, done) EACH_BUTTERFLY(radix) {       \
    if (done > 1) EACH_LEG(radix) if (leg > 0) {         \
      C turn = turns[leg * done + own % done];           \
      TURN(RE(radix), IM(radix), turn.x, turn.y)         \
    }                                                    \
    orb_dft##radix(re + n * radix, im + n * radix);      \
  }
#define TRADE(radix, done, next)                                                                                         \
  if (done > 1) barrier(CLK_LOCAL_MEM_FENCE);                                                                            \
  EACH_POINT(radix) points[slot * PITCH + SPREAD((own / done * radix + leg) * done + own % done)] = (C)(RE(radix), IM(radix)); \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                                          \
  if (done * radix * next == LENGTH) { TAKE_PLACES(WRITES_ALONG) }                                                       \
  EACH_POINT(next) {                                                                                                     \
    C point = points[slot * PITCH + SPREAD(POINT(next))];                                                                \
    RE(next) = point.x, IM(next) = point.y;                                                                              \
  }
#define STORE(radix) if (wanted < sequences) {                                                               \
    INDEX stride = WRITES_ALONG ? 1 : write_stride;                                                          \
    out += FIRST_POINT(wanted, stride, LENGTH);                                                              \
    EACH_POINT(radix) out[POINT(radix) * stride] = (C)(RE(radix) * real_scale, IM(radix) * imaginary_scale); \
  }

kernel __attribute__((reqd_work_group_size(TOGETHER * TEAM, 1, 1))) void orb_fft(PARAMETERS) {
#pragma OPENCL FP_CONTRACT ON
  local C points[TOGETHER * PITCH];
  uint id = get_local_id(0), member, slot;
  INDEX wanted;
  R re[HELD], im[HELD];
  TAKE_PLACES(READS_ALONG)
  STAGES
}
