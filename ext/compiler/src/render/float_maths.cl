// The commonest functions of float vectors on a CPU, without branches, where the drivers' own are slow to run or
// to compile. Each polynomial is a weighted minimax fit on the range that it is used for. `T` is the vector, and
// `M` its integers. A heading line starts each function's body.

// == exp
#pragma OPENCL FP_CONTRACT ON
  // Adding this leaves the nearest integer in the lowest bits.
  const float shift = 0x1.8p23f;
  T x = a < -104.0f ? (T)-104.0f : a;
  x = x > 89.0f ? (T)89.0f : x;
  T shifted = x * M_LOG2E_F + shift, n = shifted - shift;
  T r = x - n * 0.693359375f;
  r += n * 2.12194440e-4f;
  T p = 1.3814613e-03f * r + 8.36871e-03f;
  p = p * r + 4.166839e-02f;
  p = p * r + 1.6666521e-01f;
  p = p * r + 4.9999994e-01f;
  p = p * (r * r) + r + 1.0f;
  // In two steps, so that the largest and the subnormal results come out.
  M whole = as_M(shifted) - as_int(shift), part = whole >> 1;
  return p * as_T((part + 127) << 23) * as_T((whole - part + 127) << 23);

// == log
#pragma OPENCL FP_CONTRACT ON
  M is_tiny = a < FLT_MIN;
  M bits = as_M(is_tiny ? a * 0x1p24f : a), exponent = (bits - 0x3F3504F3) >> 23;
  T f = as_T(bits - (exponent << 23)) - 1.0f, n = __builtin_convertvector(exponent - (is_tiny & 24), T);
  T p = -7.634493e-02f * f + 1.2761575e-01f;
  p = p * f - 1.3160183e-01f;
  p = p * f + 1.4201759e-01f;
  p = p * f - 1.6623357e-01f;
  p = p * f + 2.0001227e-01f;
  p = p * f - 2.500082e-01f;
  p = p * f + 3.333333e-01f;
  p = (p * f - 0.5f) * (f * f) - n * 2.12194440e-4f;
  p = n * 0.693359375f + (p + f);
  return (a > 0.0f) & (a < INFINITY) ? p : a == 0.0f ? (T)-INFINITY : a < 0.0f ? (T)NAN : a;

// == erf
#pragma OPENCL FP_CONTRACT ON
  T x = as_T(as_M(a) & INT_MAX), square = a * a;
  x = x > 4.0f ? (T)4.0f : x;
  T small = -5.9194583e-04f * square + 4.97914e-03f;
  small = small * square - 2.6757045e-02f;
  small = small * square + 1.1281553e-01f;
  small = small * square - 3.7612468e-01f;
  small = small * square + 1.2837915e-01f;
  T large = -1.2150429e-05f * x + 3.319875e-04f;
  large = large * x - 3.6797284e-03f;
  large = large * x + 2.3840727e-02f;
  large = large * x - 1.0632801e-01f;
  large = large * x - 6.350963e-01f;
  large = large * x - 1.28662e-01f;
  large = 1.0f - EXP(large * x - x);
  return x < 0.9375f ? small * a + a : as_T(as_M(large) | (as_M(a) & INT_MIN));

// == tanh
#pragma OPENCL FP_CONTRACT ON
  T x = as_T(as_M(a) & INT_MAX), square = a * a;
  T small = -5.7049873e-03f * square + 2.0639088e-02f;
  small = small * square - 5.3739715e-02f;
  small = small * square + 1.3331442e-01f;
  small = small * square - 3.333328e-01f;
  T large = 1.0f - 2.0f / (EXP(x + x) + 1.0f);
  return as_T(as_M(x < 0.625f ? small * square * x + x : large) | (as_M(a) & INT_MIN));
