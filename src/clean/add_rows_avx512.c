#define VECTOR_BYTES 64
#define ADD_LEVELS add_levels_avx512
#define ADD_SUMS add_sums_avx512
#define WIDEN(levels) _mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)(levels)))
#include "clean/add_rows_vectors.h"
