#define VECTOR_BYTES 32
#define ADD_LEVELS add_levels_avx2
#define ADD_SUMS add_sums_avx2
#define WIDEN(levels) _mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)(levels)))
#include "clean/add_rows_vectors.h"
