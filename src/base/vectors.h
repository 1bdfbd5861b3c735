#ifndef PERIASTRON_BASE_VECTORS_H
#define PERIASTRON_BASE_VECTORS_H

/* Which vector code may run. Files named *_avx2.c (AVX2, FMA, F16C) and *_avx512.c (those and
 * AVX-512 F, BW, DQ, VL) are compiled with these instructions, and only for x86-64. */
typedef enum { VECTORS_PLAIN, VECTORS_AVX2, VECTORS_AVX512, N_VECTOR_LEVELS } VectorLevel;

extern const char *const vector_level_names[N_VECTOR_LEVELS];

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

#endif
