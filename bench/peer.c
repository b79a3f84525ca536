/* The C side of the benchmarks. Each line on standard input names a measurement; the answer is its seconds. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LAUNCHES = 20000, ITEMS = 64, BYTES = 256 << 20 };

static void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "peer.c: OpenCL status %d\n", status);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static cl_device_id find_device(const char *wanted) {
  cl_platform_id platforms[8];
  cl_uint count;
  check(clGetPlatformIDs(8, platforms, &count));
  for (cl_uint i = 0; i < count; i++) {
    cl_device_id device;
    char name[256];
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) continue;
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    if (strstr(name, wanted)) return device;
  }
  check(CL_DEVICE_NOT_FOUND);
  return NULL;
}

int main(int count, char **arguments) {
  cl_device_id device = find_device(arguments[1]);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, (const char **)&arguments[2], NULL, NULL);
  check(clBuildProgram(program, 1, &device, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "axpy", NULL);
  float zeros[ITEMS] = {0};
  cl_mem x[2], y[2], large = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  for (int i = 0; i < 2; i++) {
    x[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    y[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
  }
  cl_mem stage = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, NULL);
  void *pinned = NULL;
  size_t items = ITEMS;

  for (char name[64]; scanf("%63s", name) == 1;) {
    if (strstr(name, "pinned") && !pinned)
      pinned = memset(clEnqueueMapBuffer(queue, stage, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL), 1, BYTES);
    double start = now();
    if (!strcmp(name, "pinned_write")) check(clEnqueueWriteBuffer(queue, large, CL_TRUE, 0, BYTES, pinned, 0, NULL, NULL));
    if (!strcmp(name, "pinned_read")) check(clEnqueueReadBuffer(queue, large, CL_TRUE, 0, BYTES, pinned, 0, NULL, NULL));
    for (int i = 0; !strcmp(name, "launches") && i < LAUNCHES; i++) {
      float a = i;
      int n = ITEMS - i % 2;
      check(clSetKernelArg(kernel, 0, sizeof a, &a));
      check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &x[i % 2]));
      check(clSetKernelArg(kernel, 2, sizeof(cl_mem), &y[i % 2]));
      check(clSetKernelArg(kernel, 3, sizeof n, &n));
      check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
    }
    check(clFinish(queue));
    printf("%.9f\n", now() - start);
    fflush(stdout);
  }
  return 0;
}
