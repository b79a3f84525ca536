// Atomic additions of T: ADD in any address space, and orb_add in global memory.
#if WIDE
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define ATOMIC(name) atom_##name
#define BITS ulong
#define AS_BITS as_ulong
#define AS_REAL as_double
#define PTX_ADD(to, value) asm volatile("red.global.add.f64 [%0], %1;" :: "l"(to), "d"(value) : "memory")
#else
#define ATOMIC(name) atomic_##name
#define BITS uint
#define AS_BITS as_uint
#define AS_REAL as_float
#define PTX_ADD(to, value) asm volatile("red.global.add.f32 [%0], %1;" :: "l"(to), "f"(value) : "memory")
#endif

#if REAL
#define ADD(space, to, value) {                                                                                \
    volatile space BITS *word = (volatile space BITS *)(to);                                                   \
    for (BITS seen = *word, known = ~seen; seen != known;)                                                     \
      known = seen, seen = ATOMIC(cmpxchg)(word, known, AS_BITS(AS_REAL(known) + value));                      \
  }
#else
#define ADD(space, to, value) ATOMIC(add)(to, value);
#endif

static inline void orb_add(global T *to, T value) {
#if REAL && PTX
  // The instruction takes a subnormal float for zero.
  if (WIDE || value == 0 || fabs(value) > 0x1p-100f) {
    if (value != 0) PTX_ADD(to, value);
    return;
  }
#endif
  ADD(global, to, value)
}
