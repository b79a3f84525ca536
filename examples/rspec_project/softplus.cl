// log(1 + exp(x)), in a form that does not overflow.
kernel void softplus(global const REAL *in, global REAL *out) {
  REAL x = in[get_global_id(0)];
  out[get_global_id(0)] = fmax(x, 0) + log1p(exp(-fabs(x)));
}
