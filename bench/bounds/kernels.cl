// NUMBER makes a source that no cache has seen.

// A launch of these two can be proved in range.
kernel void axpy(global float *y, global const float *x, global const int *at, int n) {
  int i = get_global_id(0);
  y[i] += NUMBER * x[i];
}

kernel void smooth(global float *y, global const float *x, global const int *at, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float sum = 0;
  for (int j = max(i - 2, 0); j <= min(i + 2, n - 1); j++) sum += x[j];
  y[i] = sum / 5;
}

// This one needs its twin.
kernel void gather(global float *y, global const float *x, global const int *at, int n) {
  int i = get_global_id(0);
  y[i] = x[at[i]] + NUMBER;
}
