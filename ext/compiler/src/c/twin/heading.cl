// Some compilers count their warnings aloud, whatever the options.
#pragma clang diagnostic ignored "-Weverything"

#if __OPENCL_C_VERSION__ >= 120
#define OPENCL_RB_STATIC static OPENCL_RB_INLINE
#else
#define OPENCL_RB_STATIC OPENCL_RB_INLINE
#endif

