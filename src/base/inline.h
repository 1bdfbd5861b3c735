#ifndef PERIASTRON_BASE_INLINE_H
#define PERIASTRON_BASE_INLINE_H

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define IS_SANITIZED
#endif
#endif

/* For loops whose arguments must become constants, and whose arrays must become registers. With
 * a check on every access, all those copies would be very slow to compile. */
#if defined(IS_SANITIZED) || defined(__SANITIZE_ADDRESS__)
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 64")
#endif

#endif
