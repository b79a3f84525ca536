// The kernels of blocks.rb, as one would write them in C. EXACT rounds as Ruby does.
#ifdef EXACT
#pragma OPENCL FP_CONTRACT OFF
#define INVERSE_ROOT(x) (1.0f / sqrt(x))
#else
#define INVERSE_ROOT(x) rsqrt(x)
#endif
#define TILE 16

kernel void saxpy(float a, global const float *restrict x, global float *restrict y, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] += a * x[i];
}

kernel void mandelbrot(global int *restrict out, int width, float step, int limit) {
  int column = get_global_id(0), row = get_global_id(1), n = 0;
  float cx = column * step - 2, cy = row * step - 1.5f, x = 0, y = 0;
  for (; n < limit && x * x + y * y <= 4; n++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  out[row * width + column] = n;
}

kernel void stencil(global const float *restrict from, global float *restrict to, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
    to[i] = 0.2f * (from[i] + from[i - 1] + from[i + 1] + from[i - width] + from[i + width]);
}

kernel void nbody(global const float4 *restrict bodies, global float4 *restrict pulls, int n, float softening) {
  float4 own = bodies[get_global_id(0)];
  float ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float4 other = bodies[j];
    float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    float inverse = INVERSE_ROOT(dx * dx + dy * dy + dz * dz + softening), pull = other.w * inverse * inverse * inverse;
    ax += dx * pull, ay += dy * pull, az += dz * pull;
  }
  pulls[get_global_id(0)] = (float4)(ax, ay, az, 0);
}

kernel void product(global const float *restrict a, global const float *restrict b, global float *restrict c, int n) {
  local float left[TILE * TILE], right[TILE * TILE];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    left[y * TILE + x] = a[row * n + start + x];
    right[y * TILE + x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum += left[y * TILE + k] * right[k * TILE + x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void histogram(global const uchar *restrict bytes, global int *restrict counts, int n) {
  local int own[256];
  own[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0), stride = get_global_size(0); i < n; i += stride) atomic_inc(&own[bytes[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[get_local_id(0)], own[get_local_id(0)]);
}

kernel void sparse(global const int *restrict starts, global const int *restrict columns, global const float *restrict values,
                   global const float *restrict x, global float *restrict y) {
  int row = get_global_id(0);
  float sum = 0;
  for (int k = starts[row], end = starts[row + 1]; k < end; k++) sum += values[k] * x[columns[k]];
  y[row] = sum;
}
