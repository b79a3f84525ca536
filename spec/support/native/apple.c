/* A loader layer that limits a real driver to what Apple's OpenCL offers on its own processors. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_GROUP = 256, LOCAL_MEMORY = 32 << 10, API_VERSION_QUERY = 0x4240, API_VERSION = 100 };
static const char EXTENSIONS[] =
    "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_3d_image_writes";

static cl_icd_dispatch ours;
static const cl_icd_dispatch *driver;

static cl_int answer(const void *bytes, size_t length, size_t size, void *value, size_t *needed) {
  if (value && size < length) return CL_INVALID_VALUE;
  if (value) memcpy(value, bytes, length);
  if (needed) *needed = length;
  return CL_SUCCESS;
}
#define ANSWER(type, ...) answer((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), size, value, needed)
#define TEXT(text) answer(text, sizeof text, size, value, needed)

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void *value, size_t *needed) {
  if (name == CL_PLATFORM_VERSION) return TEXT("OpenCL 1.2 (limited)");
  if (name == CL_PLATFORM_EXTENSIONS) return TEXT("");
  return name > CL_PLATFORM_EXTENSIONS ? CL_INVALID_VALUE : driver->clGetPlatformInfo(platform, name, size, value, needed);
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *needed) {
  switch (name) {
    case CL_DEVICE_VERSION: return TEXT("OpenCL 1.2 ");
    case CL_DEVICE_OPENCL_C_VERSION: return TEXT("OpenCL C 1.2 ");
    case CL_DEVICE_EXTENSIONS: return TEXT(EXTENSIONS);
    case CL_DEVICE_BUILT_IN_KERNELS: return TEXT("");
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return ANSWER(size_t, LARGEST_GROUP);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return ANSWER(size_t, LARGEST_GROUP, LARGEST_GROUP, LARGEST_GROUP);
    case CL_DEVICE_LOCAL_MEM_SIZE: return ANSWER(cl_ulong, LOCAL_MEMORY);
    case CL_DEVICE_QUEUE_ON_HOST_PROPERTIES: return ANSWER(cl_command_queue_properties, CL_QUEUE_PROFILING_ENABLE);
    case CL_DEVICE_DOUBLE_FP_CONFIG: return ANSWER(cl_device_fp_config, 0);
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES: return ANSWER(cl_uint, 0);
    case CL_DEVICE_PARTITION_PROPERTIES: return ANSWER(cl_device_partition_property, 0);
    case CL_DEVICE_HALF_FP_CONFIG: return CL_INVALID_OPERATION;
  }
  return name > CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT ? CL_INVALID_VALUE : driver->clGetDeviceInfo(device, name, size, value, needed);
}

static cl_int group_info(cl_kernel k, cl_device_id d, cl_kernel_work_group_info name, size_t size, void *value, size_t *needed) {
  cl_int status = driver->clGetKernelWorkGroupInfo(k, d, name, size, value, needed);
  if (!status && value && name == CL_KERNEL_WORK_GROUP_SIZE && *(size_t *)value > LARGEST_GROUP) *(size_t *)value = LARGEST_GROUP;
  return status;
}

static cl_int launch(cl_command_queue q, cl_kernel k, cl_uint dimensions, const size_t *offset, const size_t *global,
                     const size_t *local, cl_uint count, const cl_event *waits, cl_event *event) {
  size_t items = 1;
  cl_ulong bytes = 0;
  for (cl_uint axis = 0; axis < dimensions; axis++) {
    /* Only OpenCL 2.1 lets a launch be empty. */
    if (!global || !global[axis]) return CL_INVALID_GLOBAL_WORK_SIZE;
    if (local && (!local[axis] || global[axis] % local[axis])) return CL_INVALID_WORK_GROUP_SIZE;
    items *= local ? local[axis] : 1;
  }
  if (items > LARGEST_GROUP) return CL_INVALID_WORK_GROUP_SIZE;
  driver->clGetKernelWorkGroupInfo(k, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes, NULL);
  return bytes > LOCAL_MEMORY ? CL_OUT_OF_RESOURCES : driver->clEnqueueNDRangeKernel(q, k, dimensions, offset, global, local, count, waits, event);
}

static int is_too_new(const char *options) { return options && (strstr(options, "-cl-std=CL2") || strstr(options, "-cl-std=CL3")); }

static cl_int build(cl_program p, cl_uint n, const cl_device_id *d, const char *options, void (*c)(cl_program, void *), void *u) {
  return is_too_new(options) ? CL_INVALID_BUILD_OPTIONS : driver->clBuildProgram(p, n, d, options, c, u);
}

static cl_command_queue queue(cl_context c, cl_device_id d, cl_command_queue_properties properties, cl_int *status) {
  if (!(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) return driver->clCreateCommandQueue(c, d, properties, status);
  if (status) *status = CL_INVALID_QUEUE_PROPERTIES;
  return NULL;
}

static void *no_extension(cl_platform_id platform, const char *name) { return NULL; }

static void absent(void) {
  fputs("apple.c: the framework has no function of OpenCL 2.0 or later\n", stderr);
  abort();
}

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *needed) {
  return name == API_VERSION_QUERY ? ANSWER(cl_uint, API_VERSION) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *our_entries, const cl_icd_dispatch **table) {
  driver = target;
  *our_entries = entries < sizeof ours / sizeof(void *) ? entries : sizeof ours / sizeof(void *);
  memcpy(&ours, target, *our_entries * sizeof(void *));
  *table = &ours;
  for (void **entry = (void **)&ours.clCreateCommandQueueWithProperties; entry < (void **)(&ours + 1); entry++) *entry = absent;
  ours.clGetPlatformInfo = platform_info;
  ours.clGetDeviceInfo = device_info;
  ours.clGetKernelWorkGroupInfo = group_info;
  ours.clEnqueueNDRangeKernel = launch;
  ours.clBuildProgram = build;
  ours.clCreateCommandQueue = queue;
  ours.clGetExtensionFunctionAddressForPlatform = no_extension;
  return CL_SUCCESS;
}
