#ifdef CHOLESKY
kernel void orb_cholesky(global T *lower, GIVEN) {
  BEGIN
  MIRROR_LOWER
  REQUIRE_FINITE
  EACH(j, 0, ROWS) EACH(i, j, ROWS) {
    EACH(k, 0, j) a[i][j] -= orb_times(a[i][k], orb_conjugate(a[j][k]));
    if (i == j && !(REAL(a[j][j]) > 0)) FAIL(NOT_POSITIVE_DEFINITE)
    a[i][j] = i == j ? OF(sqrt(REAL(a[j][j]))) : a[i][j] / REAL(a[j][j]);
  }
  EACH(i, 0, ROWS) EACH(j, 0, ROWS) lower[(number * ROWS + i) * ROWS + j] = j <= i ? a[i][j] : OF(0);
}
#else

// Leaves L and U in the matrix, and in `order` the row that each came from. Gives the sign of that order.
static inline int orb_eliminate(T a[ROWS][ROWS], int *order) {
  int sign = 1;
  EACH(i, 0, ROWS) order[i] = i;
  EACH(k, 0, ROWS) {
    int best = k;
    EACH(i, k + 1, ROWS) best = SIZE(a[i][k]) > SIZE(a[best][k]) ? i : best;
    if (best != k) {
      EACH(j, 0, ROWS) SWAP(T, a[k][j], a[best][j])
      SWAP(int, order[k], order[best])
      sign = -sign;
    }
    if (SIZE(a[k][k]) != 0) EACH(i, k + 1, ROWS) {
      a[i][k] = orb_over(a[i][k], a[k][k]);
      EACH(j, k + 1, ROWS) a[i][j] -= orb_times(a[i][k], a[k][j]);
    }
  }
  return sign;
}

#ifdef DET
// The product is `fraction` times two to the `exponent`, so that it cannot overflow on the way.
kernel void orb_det(global T *determinants, global T *signs, global R *logarithms, GIVEN) {
  BEGIN
  int order[ROWS], exponent = 0;
  T sign = OF((R)orb_eliminate(a, order));
  R fraction = 1;
  EACH(k, 0, ROWS) {
    int own;
    R size = ABS(a[k][k]);
    fraction *= frexp(size, &own), exponent += own;
    sign = size == 0 ? OF(0) : orb_times(sign, a[k][k] / size);
  }
  determinants[number] = sign * ldexp(fraction, exponent), signs[number] = sign;
  logarithms[number] = log(fraction) + exponent * log((R)2);
}
#else

static inline void orb_substitute(T a[ROWS][ROWS], T *x) {
  EACH(i, 1, ROWS) EACH(k, 0, i) x[i] -= orb_times(a[i][k], x[k]);
  for (int i = ROWS - 1; i >= 0; i--) {
    EACH(k, i + 1, ROWS) x[i] -= orb_times(a[i][k], x[k]);
    x[i] = orb_over(x[i], a[i][i]);
  }
}

static inline void orb_substitute_in_adjoint(T a[ROWS][ROWS], T *x) {
  EACH(i, 0, ROWS) {
    EACH(k, 0, i) x[i] -= orb_times(orb_conjugate(a[k][i]), x[k]);
    x[i] = orb_over(x[i], orb_conjugate(a[i][i]));
  }
  for (int i = ROWS - 1; i >= 0; i--) EACH(k, i + 1, ROWS) x[i] -= orb_times(orb_conjugate(a[k][i]), x[k]);
}

// The test for a singular matrix is the host's.
kernel void orb_solve(global T *solutions, GIVEN) {
  BEGIN
  R scales[ROWS];
  T x[ROWS];
  EACH(i, 0, ROWS) scales[i] = 0;
  EACH(j, 0, ROWS) {
    R largest = 0;
    EACH(i, 0, ROWS) largest = fmax(largest, SIZE(a[i][j]));
    EACH(i, 0, ROWS) scales[i] += SIZE(a[i][j]) / largest;
    x[j] = OF(largest * ((j * j * 37 + 11) % 101 - 50.3f) / 50);
  }
  int order[ROWS];
  orb_eliminate(a, order);
  orb_substitute_in_adjoint(a, x);
  bool is_singular = false;
  EACH(i, 0, ROWS) {
    is_singular |= SIZE(a[i][i]) == 0;
    x[i] = (SIZE(x[i]) == 0 ? OF(1) : x[i] / ABS(x[i])) * scales[order[i]];
  }
  orb_substitute(a, x);
  EACH(i, 0, ROWS) {
    R cancelled = 0;
    EACH(j, 0, ROWS) cancelled += SIZE(matrices[start + (number * ROWS + i) * ROWS + j]) * SIZE(x[j]);
    is_singular |= 2 * cancelled * EPSILON > scales[i];
  }
  if (is_singular) FAIL(SINGULAR)
  for (ulong column = 0; column < width; column++) {
    EACH(i, 0, ROWS) x[i] = right[right_start + (number * ROWS + order[i]) * width + column];
    orb_substitute(a, x);
    EACH(i, 0, ROWS) solutions[(number * ROWS + i) * width + column] = x[i];
  }
}
#endif
#endif
