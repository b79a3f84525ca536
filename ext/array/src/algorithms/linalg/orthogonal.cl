// QR by Householder's reflections; eigenvalues and singular values by Jacobi's rotations.
#define SHORTER (ROWS < COLUMNS ? ROWS : COLUMNS)
#define MOST_SWEEPS 60
// Beside a matrix that has been scaled to one, this is nothing, and yet its square is a normal number.
#define NEGLIGIBLE (EPSILON * EPSILON)

// Divides it by a power of two, which it gives, so that no square overflows or vanishes.
static inline R orb_scale_to_one(T a[ROWS][COLUMNS]) {
  R largest = 0;
  EACH(i, 0, ROWS) EACH(j, 0, COLUMNS) largest = fmax(largest, SIZE(a[i][j] * 0.5f));
  R scale = largest == 0 ? 1 : ldexp((R)1, ilogb(largest));
  EACH(i, 0, ROWS) EACH(j, 0, COLUMNS) a[i][j] /= scale;
  return scale;
}

// Leaves R above the diagonal and on it, which is real, and the reflections below.
static inline void orb_reflect(T a[ROWS][COLUMNS], T *weights) {
  EACH(k, 0, SHORTER) {
    R norm = 0;
    EACH(i, k, ROWS) norm = hypot(norm, ABS(a[i][k]));
    weights[k] = OF(0);
    if (norm < NEGLIGIBLE * NEGLIGIBLE) continue;
    R pivot = REAL(a[k][k]) < 0 ? norm : -norm;
    T gap = a[k][k] - OF(pivot);
    weights[k] = -gap / pivot, a[k][k] = OF(pivot);
    EACH(i, k + 1, ROWS) a[i][k] = orb_over(a[i][k], gap);
    EACH(j, k + 1, COLUMNS) {
      T along = a[k][j];
      EACH(i, k + 1, ROWS) along += orb_times(orb_conjugate(a[i][k]), a[i][j]);
      along = orb_times(orb_conjugate(weights[k]), along), a[k][j] -= along;
      EACH(i, k + 1, ROWS) a[i][j] -= orb_times(a[i][k], along);
    }
  }
}

// Q's columns. With `are_signed`, each takes the sign of R's element on the diagonal.
static inline void orb_write_basis(global T *out, T a[ROWS][COLUMNS], T *weights, bool are_signed) {
  EACH(j, 0, BASIS) {
    T x[ROWS];
    EACH(i, 0, ROWS) x[i] = OF((R)(i != j ? 0 : are_signed && j < SHORTER && REAL(a[i][i % COLUMNS]) < 0 ? -1 : 1));
    for (int k = SHORTER - 1; k >= 0; k--) {
      T along = x[k];
      EACH(i, k + 1, ROWS) along += orb_times(orb_conjugate(a[i][k]), x[i]);
      along = orb_times(weights[k], along), x[k] -= along;
      EACH(i, k + 1, ROWS) x[i] -= orb_times(a[i][k], along);
    }
    EACH(i, 0, ROWS) out[i * BASIS + j] = x[i];
  }
}

#ifdef QR
kernel void orb_qr(global T *q, global T *r, GIVEN) {
  BEGIN
  REQUIRE_FINITE
  R scale = orb_scale_to_one(a);
  T weights[SHORTER];
  orb_reflect(a, weights);
  orb_write_basis(q + number * ROWS * BASIS, a, weights, false);
  EACH(i, 0, BASIS) EACH(j, 0, COLUMNS) r[(number * BASIS + i) * COLUMNS + j] = i <= j ? a[i][j] * scale : OF(0);
}
#else

// The rotation that clears the corner of a Hermitian matrix of two rows.
#define FIND_ROTATION(first, second, corner)                                                           \
  R ratio = ((second) - (first)) / (2 * ABS(corner)), slope = copysign(1 / (fabs(ratio) + hypot(ratio, (R)1)), ratio); \
  R cosine = 1 / sqrt(1 + slope * slope);                                                              \
  T sine = (corner) / ABS(corner) * (cosine * slope);
#define ROTATE(one, other, sine) {                                \
    T old = one;                                                  \
    one = cosine * old - orb_times(orb_conjugate(sine), other);   \
    other = orb_times(sine, old) + cosine * other;                \
  }
#define EACH_PAIR_UNTIL_SETTLED                                                              \
  T v[COLUMNS][COLUMNS];                                                                     \
  EACH(i, 0, COLUMNS) EACH(j, 0, COLUMNS) v[i][j] = OF((R)(i == j));                         \
  bool has_moved = true;                                                                     \
  for (int sweep = 0; sweep < MOST_SWEEPS && has_moved && !(has_moved = false); sweep++)     \
    EACH(p, 0, COLUMNS) EACH(q, p + 1, COLUMNS)
#define SORT_COLUMNS(comes_before) EACH(p, 0, COLUMNS) EACH(q, p + 1, COLUMNS) if (found[q] comes_before found[p]) { \
    SWAP(R, found[p], found[q])                                       \
    if (VECTORS) EACH(i, 0, ROWS) SWAP(T, a[i][p], a[i][q])           \
    if (VECTORS) EACH(i, 0, COLUMNS) SWAP(T, v[i][p], v[i][q])        \
  }

#ifdef EIGH
kernel void orb_eigh(global R *values,
#if VECTORS
                     global T *vectors,
#endif
                     GIVEN) {
  BEGIN
  MIRROR_LOWER
  REQUIRE_FINITE
  R scale = orb_scale_to_one(a), found[COLUMNS];
  EACH_PAIR_UNTIL_SETTLED {
    if (ABS(a[p][q]) <= NEGLIGIBLE + EPSILON / 4 * sqrt(fabs(REAL(a[p][p]) * REAL(a[q][q])))) continue;
    FIND_ROTATION(REAL(a[p][p]), REAL(a[q][q]), a[p][q])
    EACH(i, 0, ROWS) ROTATE(a[i][p], a[i][q], sine)
    EACH(j, 0, ROWS) ROTATE(a[p][j], a[q][j], orb_conjugate(sine))
    if (VECTORS) EACH(i, 0, ROWS) ROTATE(v[i][p], v[i][q], sine)
    a[p][q] = a[q][p] = OF(0), has_moved = true;
  }
  if (has_moved) FAIL(NO_CONVERGENCE)
  EACH(j, 0, COLUMNS) found[j] = REAL(a[j][j]);
  SORT_COLUMNS(<)
  EACH(j, 0, COLUMNS) values[number * COLUMNS + j] = found[j] * scale;
#if VECTORS
  EACH(i, 0, ROWS) EACH(j, 0, ROWS) vectors[(number * ROWS + i) * ROWS + j] = v[i][j];
#endif
}
#else

static inline T orb_inner(T a[ROWS][COLUMNS], int p, int q) {
  T sum = OF(0);
  EACH(i, 0, ROWS) sum += orb_times(orb_conjugate(a[i][p]), a[i][q]);
  return sum;
}

// Rotates the columns until they are orthogonal. Their QR then gives U, however many of them are zero.
kernel void orb_svd(global R *values,
#if VECTORS
                    global T *u, global T *adjoint,
#endif
                    GIVEN) {
  BEGIN
  REQUIRE_FINITE
  R scale = orb_scale_to_one(a), found[COLUMNS];
  EACH_PAIR_UNTIL_SETTLED {
    R first = REAL(orb_inner(a, p, p)), second = REAL(orb_inner(a, q, q));
    T corner = orb_inner(a, p, q);
    if (fmin(first, second) < NEGLIGIBLE * NEGLIGIBLE || ABS(corner) <= 2 * EPSILON * sqrt(first) * sqrt(second)) continue;
    FIND_ROTATION(first, second, corner)
    EACH(i, 0, ROWS) ROTATE(a[i][p], a[i][q], sine)
    if (VECTORS) EACH(i, 0, COLUMNS) ROTATE(v[i][p], v[i][q], sine)
    has_moved = true;
  }
  if (has_moved) FAIL(NO_CONVERGENCE)
  EACH(j, 0, COLUMNS) found[j] = sqrt(REAL(orb_inner(a, j, j)));
  SORT_COLUMNS(>)
  EACH(j, 0, COLUMNS) values[number * COLUMNS + j] = found[j] * scale;
#if VECTORS
  T weights[SHORTER];
  orb_reflect(a, weights);
  orb_write_basis(u + number * ROWS * BASIS, a, weights, true);
  EACH(i, 0, COLUMNS) EACH(j, 0, COLUMNS) adjoint[(number * COLUMNS + i) * COLUMNS + j] = orb_conjugate(v[j][i]);
#endif
}
#endif
#endif
