/* A loader layer that gives a real driver the faults named in LAYER_FAULTS. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static cl_icd_dispatch ours;
static const cl_icd_dispatch *driver;

static int has(const char *fault) {
  const char *faults = getenv("LAYER_FAULTS");
  return faults && strstr(faults, fault);
}

/* The ledger: how many references to each handle the application holds. */
enum { MOST_HANDLES = 1 << 16 };
static struct { void *handle; long references; } ledger[MOST_HANDLES];
static long handles, acquired, released, surplus;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;

static void *note(void *handle, int change) {
  if (!handle) return NULL;
  pthread_mutex_lock(&ledger_lock);
  long at = 0;
  while (at < handles && ledger[at].handle != handle) at++;
  if (at == MOST_HANDLES) abort();
  if (at == handles) ledger[handles++].handle = handle;
  if (change > 0) acquired++; else released++;
  if (ledger[at].references + change < 0) surplus++; else ledger[at].references += change;
  pthread_mutex_unlock(&ledger_lock);
  return handle;
}

static void print_ledger(void) {
  fprintf(stderr, "ledger: acquired %ld, released %ld, surplus %ld\n", acquired, released, surplus);
}

#define CREATE(type, name, parameters, arguments) \
  static type counted_##name parameters { return note(driver->name arguments, 1); }
#define REFERENCES(type, noun) \
  static cl_int counted_clRetain##noun(type it) { return driver->clRetain##noun(note(it, 1)); } \
  static cl_int counted_clRelease##noun(type it) { return driver->clRelease##noun(note(it, -1)); } \
  static cl_int failing_clRelease##noun(type it) { driver->clRelease##noun(it); return CL_OUT_OF_RESOURCES; }
#define WAITS cl_uint count, const cl_event *waits, cl_event *event
#define PLACE const size_t *
#define ENQUEUE(name, parameters, arguments) \
  static cl_int counted_##name parameters { \
    cl_int status = driver->name arguments; \
    if (event && !status) note(*event, 1); \
    return status; \
  }

typedef void (*context_callback)(const char *, const void *, size_t, void *);
CREATE(cl_context, clCreateContext, (const cl_context_properties *p, cl_uint n, const cl_device_id *d, context_callback c, void *u, cl_int *s), (p, n, d, c, u, s))
CREATE(cl_command_queue, clCreateCommandQueue, (cl_context c, cl_device_id d, cl_command_queue_properties p, cl_int *s), (c, d, p, s))
CREATE(cl_mem, clCreateBuffer, (cl_context c, cl_mem_flags f, size_t n, void *h, cl_int *s), (c, f, n, h, s))
CREATE(cl_mem, clCreateSubBuffer, (cl_mem m, cl_mem_flags f, cl_buffer_create_type t, const void *r, cl_int *s), (m, f, t, r, s))
CREATE(cl_mem, clCreateImage, (cl_context c, cl_mem_flags f, const cl_image_format *t, const cl_image_desc *d, void *h, cl_int *s), (c, f, t, d, h, s))
CREATE(cl_sampler, clCreateSampler, (cl_context c, cl_bool n, cl_addressing_mode a, cl_filter_mode f, cl_int *s), (c, n, a, f, s))
CREATE(cl_program, clCreateProgramWithSource, (cl_context c, cl_uint n, const char **t, const size_t *l, cl_int *s), (c, n, t, l, s))
CREATE(cl_program, clCreateProgramWithBinary, (cl_context c, cl_uint n, const cl_device_id *d, const size_t *l, const unsigned char **b, cl_int *e, cl_int *s), (c, n, d, l, b, e, s))
CREATE(cl_kernel, clCreateKernel, (cl_program p, const char *n, cl_int *s), (p, n, s))
CREATE(cl_event, clCreateUserEvent, (cl_context c, cl_int *s), (c, s))
REFERENCES(cl_context, Context)
REFERENCES(cl_command_queue, CommandQueue)
REFERENCES(cl_mem, MemObject)
REFERENCES(cl_sampler, Sampler)
REFERENCES(cl_program, Program)
REFERENCES(cl_kernel, Kernel)
REFERENCES(cl_event, Event)
ENQUEUE(clEnqueueMarkerWithWaitList, (cl_command_queue q, WAITS), (q, count, waits, event))
ENQUEUE(clEnqueueBarrierWithWaitList, (cl_command_queue q, WAITS), (q, count, waits, event))
ENQUEUE(clEnqueueReadBuffer, (cl_command_queue q, cl_mem m, cl_bool b, size_t o, size_t n, void *p, WAITS), (q, m, b, o, n, p, count, waits, event))
ENQUEUE(clEnqueueWriteBuffer, (cl_command_queue q, cl_mem m, cl_bool b, size_t o, size_t n, const void *p, WAITS), (q, m, b, o, n, p, count, waits, event))
ENQUEUE(clEnqueueCopyBuffer, (cl_command_queue q, cl_mem a, cl_mem b, size_t f, size_t t, size_t n, WAITS), (q, a, b, f, t, n, count, waits, event))
ENQUEUE(clEnqueueFillBuffer, (cl_command_queue q, cl_mem m, const void *p, size_t s, size_t o, size_t n, WAITS), (q, m, p, s, o, n, count, waits, event))
ENQUEUE(clEnqueueCopyBufferRect, (cl_command_queue q, cl_mem a, cl_mem b, PLACE f, PLACE t, PLACE n, size_t ar, size_t as, size_t br, size_t bs, WAITS), (q, a, b, f, t, n, ar, as, br, bs, count, waits, event))
ENQUEUE(clEnqueueWriteImage, (cl_command_queue q, cl_mem m, cl_bool b, PLACE o, PLACE n, size_t r, size_t s, const void *p, WAITS), (q, m, b, o, n, r, s, p, count, waits, event))
ENQUEUE(clEnqueueFillImage, (cl_command_queue q, cl_mem m, const void *p, PLACE o, PLACE n, WAITS), (q, m, p, o, n, count, waits, event))
ENQUEUE(clEnqueueCopyImage, (cl_command_queue q, cl_mem a, cl_mem b, PLACE f, PLACE t, PLACE n, WAITS), (q, a, b, f, t, n, count, waits, event))
ENQUEUE(clEnqueueCopyImageToBuffer, (cl_command_queue q, cl_mem a, cl_mem b, PLACE f, PLACE n, size_t t, WAITS), (q, a, b, f, n, t, count, waits, event))
ENQUEUE(clEnqueueCopyBufferToImage, (cl_command_queue q, cl_mem a, cl_mem b, size_t f, PLACE t, PLACE n, WAITS), (q, a, b, f, t, n, count, waits, event))
ENQUEUE(clEnqueueReadBufferRect, (cl_command_queue q, cl_mem m, cl_bool b, PLACE f, PLACE t, PLACE n, size_t ar, size_t as, size_t br, size_t bs, void *p, WAITS), (q, m, b, f, t, n, ar, as, br, bs, p, count, waits, event))
ENQUEUE(clEnqueueWriteBufferRect, (cl_command_queue q, cl_mem m, cl_bool b, PLACE f, PLACE t, PLACE n, size_t ar, size_t as, size_t br, size_t bs, const void *p, WAITS), (q, m, b, f, t, n, ar, as, br, bs, p, count, waits, event))
ENQUEUE(clEnqueueReadImage, (cl_command_queue q, cl_mem m, cl_bool b, PLACE o, PLACE n, size_t r, size_t s, void *p, WAITS), (q, m, b, o, n, r, s, p, count, waits, event))
ENQUEUE(clEnqueueUnmapMemObject, (cl_command_queue q, cl_mem m, void *p, WAITS), (q, m, p, count, waits, event))
ENQUEUE(clEnqueueSVMMap, (cl_command_queue q, cl_bool b, cl_map_flags f, void *p, size_t n, WAITS), (q, b, f, p, n, count, waits, event))
ENQUEUE(clEnqueueSVMUnmap, (cl_command_queue q, void *p, WAITS), (q, p, count, waits, event))
ENQUEUE(clEnqueueSVMMemFill, (cl_command_queue q, void *t, const void *p, size_t s, size_t n, WAITS), (q, t, p, s, n, count, waits, event))
ENQUEUE(clEnqueueSVMMemcpy, (cl_command_queue q, cl_bool b, void *t, const void *f, size_t n, WAITS), (q, b, t, f, n, count, waits, event))
ENQUEUE(clEnqueueNDRangeKernel, (cl_command_queue q, cl_kernel k, cl_uint d, const size_t *o, const size_t *g, const size_t *l, WAITS), (q, k, d, o, g, l, count, waits, event))

static void *counted_clEnqueueMapBuffer(cl_command_queue q, cl_mem m, cl_bool b, cl_map_flags f, size_t o, size_t n, WAITS, cl_int *s) {
  void *pointer = driver->clEnqueueMapBuffer(q, m, b, f, o, n, count, waits, event, s);
  if (pointer && event) note(*event, 1);
  return pointer;
}

static cl_int free_launch(cl_command_queue q, cl_kernel k, cl_uint d, const size_t *o, const size_t *g, const size_t *l, WAITS) {
  static cl_event done;
  static int has_launched;
  /* The first is real: a helper checks with it that kernels run. */
  if (!has_launched && (has_launched = 1)) return driver->clEnqueueNDRangeKernel(q, k, d, o, g, l, count, waits, event);
  if (!event) return CL_SUCCESS;
  if (!done) {
    driver->clEnqueueMarkerWithWaitList(q, 0, NULL, &done);
    driver->clWaitForEvents(1, &done);
  }
  return driver->clRetainEvent(*event = done);
}

static cl_int program_info(cl_program program, cl_program_info name, size_t size, void *value, size_t *needed) {
  size_t used = 0;
  static char discarded[1 << 24];
  /* PoCL would write through the null pointer that stands for a device without a binary. */
  if (has("no_second_binary") && name == CL_PROGRAM_BINARIES && value && size > sizeof(char *) && !((char **)value)[1])
    ((char **)value)[1] = discarded;
  cl_int status = driver->clGetProgramInfo(program, name, size, value, &used);
  if (needed) *needed = used;
  if (status || !value) return status;
  /* As AMD's runtime does. */
  if (has("zeroes_claimed_size") && size > used) memset((char *)value + used, 0, size - used);
  if (has("no_second_binary") && name == CL_PROGRAM_BINARY_SIZES && used > sizeof(size_t)) ((size_t *)value)[1] = 0;
  return status;
}

static cl_int build(cl_program p, cl_uint n, const cl_device_id *d, const char *options, void (*c)(cl_program, void *), void *u) {
  if (has("crashes_on_g") && options && strstr(options, "-g ")) {
    fputs("layer: debug information is not implemented\n", stderr);
    raise(SIGSEGV);
  }
  while (has("hangs_on_mad") && options && strstr(options, "-cl-mad-enable")) pause();
  if (has("logs_builds")) fprintf(stderr, "layer: build\n");
  /* Not every PoCL that poses as another version builds that version's language. */
  char copy[strlen(options ?: "") + 1], *language = strstr(strcpy(copy, options ?: ""), "-cl-std=CL2.0");
  if (language && getenv("LAYER_VERSION")) memcpy(language + strlen("-cl-std=CL"), "1.2", 3);
  return driver->clBuildProgram(p, n, d, options ? copy : NULL, c, u);
}

static cl_int build_info(cl_program p, cl_device_id d, cl_program_build_info name, size_t size, void *value, size_t *needed) {
  if (name != CL_PROGRAM_BUILD_LOG || !has("empty_log")) return driver->clGetProgramBuildInfo(p, d, name, size, value, needed);
  if (needed) *needed = 0;
  return CL_SUCCESS;
}

static cl_int no_argument_info(cl_kernel k, cl_uint i, cl_kernel_arg_info n, size_t s, void *v, size_t *needed) {
  return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
}

static int is_pocl(cl_platform_id platform) {
  char name[256] = "";
  driver->clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
  return strstr(name, "Portable") != NULL;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint n, cl_device_id *devices, cl_uint *count) {
  if (has("broken_pocl") && is_pocl(platform)) return CL_OUT_OF_HOST_MEMORY;
  return driver->clGetDeviceIDs(platform, type, n, devices, count);
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *needed) {
  cl_int status = driver->clGetDeviceInfo(device, name, size, value, needed);
  if (status || !value) return status;
  if (name == CL_DEVICE_TYPE) {
    cl_platform_id platform;
    driver->clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    if (has(is_pocl(platform) ? "pocl_is_gpu" : "other_is_gpu")) *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
  }
  if (name == CL_DEVICE_MAX_COMPUTE_UNITS && has("many_units")) *(cl_uint *)value = 132;
  if (name == CL_DEVICE_LOCAL_MEM_SIZE && has("small_limits")) *(cl_ulong *)value = 16 << 10;
  if (name == CL_DEVICE_VERSION && getenv("LAYER_VERSION")) memcpy((char *)value + strlen("OpenCL "), getenv("LAYER_VERSION"), 3);
  if (name == CL_DRIVER_VERSION && has("upgraded_driver")) *(char *)value = '9';
  return status;
}

/* As where each kernel takes many registers: the device's largest group is too large for it. */
static cl_int small_groups(cl_kernel k, cl_device_id d, cl_kernel_work_group_info name, size_t size, void *value, size_t *needed) {
  cl_int status = driver->clGetKernelWorkGroupInfo(k, d, name, size, value, needed);
  if (!status && value && name == CL_KERNEL_WORK_GROUP_SIZE) *(size_t *)value = 32;
  return status;
}

static cl_int nvidias_name(cl_platform_id platform, cl_platform_info name, size_t size, void *value, size_t *needed) {
  cl_int status = driver->clGetPlatformInfo(platform, name, size, value, needed);
  if (!status && value && name == CL_PLATFORM_NAME) memcpy(value, "NVIDIA", 6);
  return status;
}

static cl_int logged_wait(cl_uint count, const cl_event *events) {
  fputs("layer: wait\n", stderr);
  return driver->clWaitForEvents(count, events);
}

static cl_command_queue no_device_queue(cl_context c, cl_device_id d, const cl_queue_properties *p, cl_int *status) {
  *status = CL_OUT_OF_RESOURCES;
  return NULL;
}

/* As a driver does that builds, and has no way to run what it built. */
static cl_int dying_launch(cl_command_queue q, cl_kernel k, cl_uint d, const size_t *o, const size_t *g, const size_t *l, WAITS) {
  abort();
}

/* NVIDIA crashes in releasing a sub-buffer that overlaps another. This does at the first overlap. */
static struct { cl_mem part, whole; cl_buffer_region region; } parts[256];

static cl_mem disjoint_sub_buffer(cl_mem whole, cl_mem_flags f, cl_buffer_create_type t, const void *r, cl_int *s) {
  const cl_buffer_region *new = r;
  int vacant = 0;
  pthread_mutex_lock(&ledger_lock);
  for (int at = 0; at < 256; at++) {
    const cl_buffer_region *old = &parts[at].region;
    if (!parts[at].part) vacant = at;
    else if (parts[at].whole == whole && old->origin < new->origin + new->size && new->origin < old->origin + old->size) abort();
  }
  cl_mem part = parts[vacant].part = driver->clCreateSubBuffer(whole, f, t, r, s);
  parts[vacant].whole = whole;
  parts[vacant].region = *new;
  pthread_mutex_unlock(&ledger_lock);
  return part;
}

static cl_int release_part(cl_mem memory) {
  pthread_mutex_lock(&ledger_lock);
  for (int at = 0; at < 256; at++)
    if (parts[at].part == memory) parts[at].part = NULL;
  pthread_mutex_unlock(&ledger_lock);
  return driver->clReleaseMemObject(memory);
}

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *needed) {
  enum { API_VERSION_QUERY = 0x4240, API_VERSION = 100 };
  if (name != API_VERSION_QUERY) return CL_INVALID_VALUE;
  if (value) *(cl_uint *)value = API_VERSION;
  if (needed) *needed = sizeof(cl_uint);
  return CL_SUCCESS;
}

#define COUNT(name) ours.name = counted_##name
#define EACH_NOUN(act) act(Context); act(CommandQueue); act(MemObject); act(Sampler); act(Program); act(Kernel); act(Event)
#define COUNT_REFERENCES(noun) COUNT(clRetain##noun); COUNT(clRelease##noun)
#define FAIL_RELEASE(noun) ours.clRelease##noun = failing_clRelease##noun

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *our_entries, const cl_icd_dispatch **table) {
  driver = target;
  *our_entries = entries < sizeof ours / sizeof(void *) ? entries : sizeof ours / sizeof(void *);
  memcpy(&ours, target, *our_entries * sizeof(void *));
  *table = &ours;
  ours.clGetProgramInfo = program_info;
  ours.clBuildProgram = build;
  ours.clGetProgramBuildInfo = build_info;
  ours.clGetDeviceIDs = device_ids;
  ours.clGetDeviceInfo = device_info;
  if (has("no_argument_info")) ours.clGetKernelArgInfo = no_argument_info;
  if (has("free_launches")) ours.clEnqueueNDRangeKernel = free_launch;
  if (has("dying_launches")) ours.clEnqueueNDRangeKernel = dying_launch;
  if (has("no_device_queues")) ours.clCreateCommandQueueWithProperties = no_device_queue;
  if (has("logs_waits")) ours.clWaitForEvents = logged_wait;
  if (has("small_limits")) ours.clGetKernelWorkGroupInfo = small_groups;
  if (has("named_nvidia")) ours.clGetPlatformInfo = nvidias_name;
  if (has("aborts_on_overlap")) {
    ours.clCreateSubBuffer = disjoint_sub_buffer;
    ours.clReleaseMemObject = release_part;
  }
  if (has("failing_releases")) { EACH_NOUN(FAIL_RELEASE); }
  if (has("ledger")) {
    EACH_NOUN(COUNT_REFERENCES);
    COUNT(clCreateContext); COUNT(clCreateCommandQueue); COUNT(clCreateBuffer); COUNT(clCreateSubBuffer);
    COUNT(clCreateProgramWithSource); COUNT(clCreateProgramWithBinary); COUNT(clCreateKernel); COUNT(clCreateUserEvent);
    COUNT(clEnqueueMarkerWithWaitList); COUNT(clEnqueueBarrierWithWaitList); COUNT(clEnqueueReadBuffer);
    COUNT(clEnqueueWriteBuffer); COUNT(clEnqueueCopyBuffer); COUNT(clEnqueueFillBuffer); COUNT(clEnqueueNDRangeKernel);
    COUNT(clEnqueueMapBuffer); COUNT(clEnqueueCopyBufferRect); COUNT(clEnqueueSVMMemcpy);
    COUNT(clCreateImage); COUNT(clCreateSampler); COUNT(clEnqueueWriteImage); COUNT(clEnqueueFillImage);
    COUNT(clEnqueueCopyImage); COUNT(clEnqueueCopyImageToBuffer); COUNT(clEnqueueCopyBufferToImage);
    COUNT(clEnqueueReadBufferRect); COUNT(clEnqueueWriteBufferRect); COUNT(clEnqueueReadImage);
    COUNT(clEnqueueUnmapMemObject); COUNT(clEnqueueSVMMap); COUNT(clEnqueueSVMUnmap); COUNT(clEnqueueSVMMemFill);
    atexit(print_ledger);
  }
  return CL_SUCCESS;
}
