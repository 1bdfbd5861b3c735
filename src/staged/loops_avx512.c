#include <immintrin.h>

#define N_LANES 16
#define LOOPS staged_loops_avx512
#define LARGER(a, b) ((Ints)_mm512_max_epi32((__m512i)(a), (__m512i)(b)))

#include "staged/loops_body.h"
