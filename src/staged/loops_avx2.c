#include <immintrin.h>

#define N_LANES 8
#define LOOPS staged_loops_avx2
#define LARGER(a, b) ((Ints)_mm256_max_epi32((__m256i)(a), (__m256i)(b)))

#include "staged/loops_body.h"
