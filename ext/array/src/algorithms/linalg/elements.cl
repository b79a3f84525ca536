// Arithmetic on elements `T`, which are reals `R` or pairs of them, and what each kernel begins and ends with.
#if COMPLEX
#define OF(real) ((T)((real), 0))
#define REAL(a) (a).x
#define SIZE(a) (fabs((a).x) + fabs((a).y))
#define ABS(a) hypot((a).x, (a).y)
static inline T orb_conjugate(T a) { return (T)(a.x, -a.y); }
static inline T orb_times(T a, T b) { return (T)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
static inline T orb_over(T a, T b) { return orb_times(a, orb_conjugate(b) / ABS(b)) / ABS(b); }
#else
#define OF(real) ((T)(real))
#define REAL(a) (a)
#define SIZE(a) fabs(a)
#define ABS(a) fabs(a)
static inline T orb_conjugate(T a) { return a; }
static inline T orb_times(T a, T b) { return a * b; }
static inline T orb_over(T a, T b) { return a / b; }
#endif

#define EACH(name, first, past) for (int name = (first); name < (past); name++)
#define SWAP(type, one, other) { type kept = one; one = other, other = kept; }
#define GIVEN global uint *report, global const T *matrices, ulong start, global const T *right, ulong right_start, ulong count, ulong width
#define BEGIN                                \
  ulong number = get_global_id(0);           \
  if (number >= count) return;               \
  T a[ROWS][COLUMNS];                        \
  EACH(i, 0, ROWS) EACH(j, 0, COLUMNS) a[i][j] = matrices[start + (number * ROWS + i) * COLUMNS + j];
// The greatest report is that of the first matrix to fail.
#define FAIL(kind) { atomic_max(report, ~((uint)number * 4 + kind)); return; }
#define SINGULAR 0
#define NOT_POSITIVE_DEFINITE 1
#define NOT_FINITE 2
#define NO_CONVERGENCE 3
#define MIRROR_LOWER EACH(i, 0, ROWS) {              \
    a[i][i] = OF(REAL(a[i][i]));                     \
    EACH(j, 0, i) a[j][i] = orb_conjugate(a[i][j]);  \
  }
#define REQUIRE_FINITE {                                                                   \
    bool is_finite = true;                                                                 \
    EACH(i, 0, ROWS) EACH(j, 0, COLUMNS) is_finite &= SIZE(a[i][j] * 0.5f) < INFINITY;     \
    if (!is_finite) FAIL(NOT_FINITE)                                                       \
  }

