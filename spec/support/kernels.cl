kernel void saxpy(float a, global const float *x, global float *y) {
  size_t i = get_global_id(0);
  y[i] += a * x[i];
}

kernel void put(global int *out, int value) { out[get_global_id(0)] = value; }

kernel void add(global int *out, int value) { out[get_global_id(0)] += value; }

kernel void coordinates(global int4 *out) {
  size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
  size_t z = get_global_id(2) - get_global_offset(2);
  out[(z * get_global_size(1) + y) * get_global_size(0) + x] =
      (int4)(get_global_id(0), get_global_id(1), get_global_id(2), get_local_size(0));
}

kernel void group_sums(global const int *in, global int *out, local int *shared) {
  shared[get_local_id(0)] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) > 0) return;
  int sum = 0;
  for (size_t i = 0; i < get_local_size(0); i++) sum += shared[i];
  out[get_group_id(0)] = sum;
}

kernel void is_null(constant int *maybe, global int *out) { out[0] = maybe == 0; }

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void in_fours(global int *out) {
  out[get_global_id(0)] = get_local_size(0);
}

kernel void busy(global uint *state, uint rounds) {
  uint x = state[0];
  for (uint i = 0; i < rounds; i++) x = x * x + i;
  state[0] = x | 1;
}

kernel void endless(volatile global int *flag) { while (flag[0] == 0) flag[1]++; }

kernel void wild(global int *out, long far) {
  out[0] = 7;
  out[far] = 7;
}
