// The mean of the square around each pixel. Edge pixels stand in for those beyond them.
kernel void blur(global const uchar4 *in, global uchar4 *out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  uint4 sum = 0;
  for (int dy = -RADIUS; dy <= RADIUS; dy++)
    for (int dx = -RADIUS; dx <= RADIUS; dx++)
      sum += convert_uint4(in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)]);
  uint count = (2 * RADIUS + 1) * (2 * RADIUS + 1);
  out[y * width + x] = convert_uchar4((sum + count / 2) / count);
}
