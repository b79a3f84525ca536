/* A loader that finds no platform. */
int clGetPlatformIDs(unsigned wanted, void *platforms, unsigned *count) {
  if (count) *count = 0;
  return -1001;
}
