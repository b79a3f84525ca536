// The forms of operations on complex numbers. `T` holds the real part in `x` and the imaginary in `y`, and `R` is
// the type of a part. A heading names each one's row, and another row is called by its name in capitals.
// The inverse functions follow Kahan's formulas, which keep the sign of a zero on a branch cut.

// == Copy
return a;
// == Add
return a + b;
// == Subtract
return a - b;
// == Negate
return -a;
// == Multiply
return (T)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
// == Square
return (T)((a.x - a.y) * (a.x + a.y), 2 * a.x * a.y);
// == Divide
// Smith's method, which squares nothing.
if (b.y == 0) return a / b.x;
if (fabs(b.x) >= fabs(b.y)) {
  R slope = b.y / b.x;
  return (T)(a.x + a.y * slope, a.y - a.x * slope) / (b.x + b.y * slope);
}
R slope = b.x / b.y;
return (T)(a.x * slope + a.y, a.y * slope - a.x) / (b.x * slope + b.y);
// == Fdiv
return DIVIDE(a, b);
// == Reciprocal
return DIVIDE((T)(1, 0), a);
// == Power
if (b.y == 0 && fabs(b.x) <= 100 && b.x == trunc(b.x)) {
  T all = (T)(1, 0);
  for (int n = fabs(b.x); n; n >>= 1, a = MULTIPLY(a, a))
    if (n & 1) all = MULTIPLY(all, a);
  return b.x < 0 ? RECIPROCAL(all) : all;
}
if (a.x == 0 && a.y == 0) return b.x > 0 ? (T)(0) : (T)(NAN);
return EXP(MULTIPLY(b, LOG(a)));
// == Pow
return POWER(a, b);

// == Real
return a.x;
// == Imag
return a.y;
// == Conj
return (T)(a.x, -a.y);
// == Abs
return hypot(a.x, a.y);
// == Sign
return a.x == 0 && a.y == 0 ? (T)(0) : a / hypot(a.x, a.y);
// == Round
return (T)(round(a.x), round(a.y));
// == Rint
return (T)(rint(a.x), rint(a.y));

// == Equal
return a.x == b.x && a.y == b.y;
// == Unequal
return a.x != b.x || a.y != b.y;
// == IsNan
return a.x != a.x || a.y != a.y;
// == IsInf
return fabs(a.x) == INFINITY || fabs(a.y) == INFINITY;
// == IsFinite
return fabs(a.x) < INFINITY && fabs(a.y) < INFINITY;

// == Sqrt
if (fabs(a.y) == INFINITY) return (T)(INFINITY, a.y);
if (a.x == 0 && a.y == 0) return (T)(0, a.y);
R scale = fmax(fabs(a.x), fabs(a.y)) > 1 ? 0.5f : 0x1p12f;
T scaled = a * scale * scale;
R larger = sqrt((fabs(scaled.x) + hypot(scaled.x, scaled.y)) / 2) / scale, smaller = fabs(a.y) / larger / 2;
return a.x >= 0 ? (T)(larger, copysign(smaller, a.y)) : (T)(smaller, copysign(larger, a.y));
// == Rsqrt
return RECIPROCAL(SQRT(a));
// == Exp
return a.y == 0 ? (T)(exp(a.x), a.y) : exp(a.x) * (T)(cos(a.y), sin(a.y));
// == Expm1
R sine = sin(a.y / 2);
return (T)(expm1(a.x) * cos(a.y) - 2 * sine * sine, a.y == 0 ? a.y : exp(a.x) * sin(a.y));
// == Log
R size = hypot(a.x, a.y), larger = fmax(fabs(a.x), fabs(a.y)), smaller = fmin(fabs(a.x), fabs(a.y));
bool is_near_one = size > 0.7f && size < 1.4f;
return (T)(is_near_one ? log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2 : log(size), atan2(a.y, a.x));
// == Log1p
if (!(hypot(a.x, a.y) < 0.5f)) return LOG((T)(1 + a.x, a.y));
return (T)(log1p(a.x * (2 + a.x) + a.y * a.y) / 2, atan2(a.y, 1 + a.x));
// == Log2
return LOG(a) / log((R)2);
// == Log10
return LOG(a) / log((R)10);

// == Sinh
return (T)(sinh(a.x) * cos(a.y), a.y == 0 ? a.y : cosh(a.x) * sin(a.y));
// == Cosh
return (T)(cosh(a.x) * cos(a.y), a.y == 0 ? a.y : sinh(a.x) * sin(a.y));
// == Tanh
if (fabs(a.x) > 20) return (T)(copysign((R)1, a.x), 2 * sin(2 * a.y) * exp(-2 * fabs(a.x)));
R slope = tan(a.y), secant = 1 + slope * slope, rise = sinh(a.x);
return (T)(secant * cosh(a.x) * rise, slope) / (1 + secant * rise * rise);
// == Sin
return SINH(a.yx).yx;
// == Cos
return COSH((T)(-a.y, a.x));
// == Tan
return TANH(a.yx).yx;

// == Asin
T less = SQRT((T)(1 - a.x, -a.y)), more = SQRT((T)(1 + a.x, a.y));
return (T)(atan2(a.x, less.x * more.x - less.y * more.y), asinh(less.x * more.y - less.y * more.x));
// == Acos
T less = SQRT((T)(1 - a.x, -a.y)), more = SQRT((T)(1 + a.x, a.y));
return (T)(2 * atan2(less.x, more.x), asinh(more.x * less.y - more.y * less.x));
// == Acosh
T less = SQRT((T)(a.x - 1, a.y)), more = SQRT((T)(a.x + 1, a.y));
return (T)(asinh(less.x * more.x + less.y * more.y), 2 * atan2(less.y, more.x));
// == Asinh
return ASIN(a.yx).yx;
// == Atanh
if (hypot(a.x, a.y) > 1e18f) return (T)(RECIPROCAL(a).x, copysign(acos((R)0), a.y));
R x = fabs(a.x), size = log1p(4 * x / ((1 - x) * (1 - x) + a.y * a.y)) / 4;
return (T)(copysign(size, a.x), atan2(2 * a.y, (1 - x) * (1 + x) - a.y * a.y) / 2);
// == Atan
return ATANH(a.yx).yx;
