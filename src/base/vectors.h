#ifndef PERIASTRON_BASE_VECTORS_H
#define PERIASTRON_BASE_VECTORS_H

#include "base/status.h"

/* Which vector code may run. Files named *_avx2.c (AVX2, FMA, F16C) and *_avx512.c (those and
 * AVX-512 F, BW, DQ, VL) are compiled with these instructions, and only for x86-64. */
typedef enum { VECTORS_PLAIN, VECTORS_AVX2, VECTORS_AVX512 } VectorLevel;

/* The widest level that the processor has and the limit allows. */
VectorLevel vector_level(void);
const char *vector_level_name(VectorLevel level);

void vector_set_limit(VectorLevel limit);

/* Takes the limit from PERIASTRON_VECTORS (plain, avx2 or avx512), if that is set. */
Status vector_limit_from_environment(Error *err);

#endif
