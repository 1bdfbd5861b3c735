#ifndef PERIASTRON_BASE_VECTORS_H
#define PERIASTRON_BASE_VECTORS_H

#include <stdbool.h>

/* Which vector code may run. Files named *_avx2.c (AVX2, FMA, F16C) and *_avx512.c (those and
 * AVX-512 F, BW, DQ, VL) are compiled with these instructions, and only for x86-64. Files named
 * *_neon.c are compiled only for arm64, where NEON takes the place of AVX2 among the levels. */
typedef enum {
    VECTORS_PLAIN,
    VECTORS_AVX2,
    VECTORS_AVX512,
    N_VECTOR_LEVELS,
    VECTORS_NEON = VECTORS_AVX2,
} VectorLevel;

extern const char *const vector_level_names[N_VECTOR_LEVELS];

/* Takes the names of every processor's levels. */
bool vector_level_parse(VectorLevel *level, const char *name);

/* The widest level that this processor has. */
VectorLevel processor_vectors(void);

/* The one of three variants that suits a level. Where only the first is built, the others need not
 * exist. */
#ifdef __x86_64__
// NOLINTBEGIN(bugprone-branch-clone): one variant may serve two levels.
#define FOR_VECTORS(level, plain, avx2, avx512)                                                    \
    ((level) == VECTORS_PLAIN ? (plain) : (level) == VECTORS_AVX2 ? (avx2) : (avx512))
// NOLINTEND(bugprone-branch-clone)
#else
#define FOR_VECTORS(level, plain, avx2, avx512) ((void)(level), (plain))
#endif

/* In place of `plain` above, where there is a variant for NEON too. */
#ifdef __aarch64__
#define PLAIN_OR_NEON(level, plain, neon) ((level) == VECTORS_PLAIN ? (plain) : (neon))
#else
#define PLAIN_OR_NEON(level, plain, neon) (plain)
#endif

#endif
