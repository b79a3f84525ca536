// What a pass is on any device. `R` is a real, and `C` a complex number.
#define PARAMETERS global C *restrict out, global const C *restrict in, ulong start, global const C *restrict turns,   \
    INDEX sequences, INDEX read_stride, INDEX write_stride, INDEX inner, uint length, uint low_bits, ulong radices, \
    R conjugating, R real_scale, R imaginary_scale
#define FIRST_POINT(sequence, stride, length) ((sequence) / (stride) * (stride) * (length) + (sequence) % (stride))
// A sequence's points are turned by multiples of this step.
#define STEP_OF(sequence) ((sequence) % write_stride / inner)
#define EACH_LEG(radix) _Pragma("unroll") for (uint leg = 0; leg < (radix); leg++)
#define TURN(re, im, cosine, sine) { V old = re; re = old * (cosine) - im * (sine), im = old * (sine) + im * (cosine); }

static inline C orb_turn(global const C *restrict levels, uint low_bits, INDEX step) {
#pragma OPENCL FP_CONTRACT ON
  C low = levels[step & ((1u << low_bits) - 1)], high = levels[(1u << low_bits) + (step >> low_bits)];
  return high + (C)(high.x * low.x - high.y * low.y, high.x * low.y + high.y * low.x);
}

