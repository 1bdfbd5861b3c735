#ifndef PERIASTRON_CPU_INLINE_H
#define PERIASTRON_CPU_INLINE_H

/* For kernels whose arguments must become constants, and whose arrays must become registers. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 64")

#endif
