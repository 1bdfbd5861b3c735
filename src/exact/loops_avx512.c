#include "exact/loops.h"

#include <immintrin.h>

enum { LANES = 8, TILE_VECTORS = 2, TILE_BINS = 8 };
typedef __m512d Vector;

#define splat _mm512_set1_pd
#define multiply_add _mm512_fmadd_pd
#define square_root _mm512_sqrt_pd
#define stream _mm512_stream_pd
#define finish_streams _mm_sfence

static inline Vector widen(const float *values)
{
    return _mm512_cvtps_pd(_mm256_loadu_ps(values));
}

static inline Vector reverse(Vector a)
{
    return _mm512_permutexvar_pd(_mm512_setr_epi64(7, 6, 5, 4, 3, 2, 1, 0), a);
}

static inline Vector load_alternate(Amplitude *const *rows, size_t k)
{
    const __m256d low = _mm256_loadu2_m128d(&rows[2][k].re, &rows[0][k].re);
    const __m256d high = _mm256_loadu2_m128d(&rows[6][k].re, &rows[4][k].re);
    return _mm512_insertf64x4(_mm512_castpd256_pd512(low), high, 1);
}

static inline void store_alternate(Amplitude *const *rows, size_t k, Vector pairs)
{
    _mm256_storeu2_m128d(&rows[2][k].re, &rows[0][k].re, _mm512_castpd512_pd256(pairs));
    _mm256_storeu2_m128d(&rows[6][k].re, &rows[4][k].re, _mm512_extractf64x4_pd(pairs, 1));
}

static inline void gather(Vector *re, Vector *im, Amplitude *const *rows, size_t k)
{
    const Vector even = load_alternate(rows, k), odd = load_alternate(rows + 1, k);
    *re = _mm512_unpacklo_pd(even, odd);
    *im = _mm512_unpackhi_pd(even, odd);
}

static inline void scatter(Amplitude *const *rows, size_t k, Vector re, Vector im)
{
    store_alternate(rows, k, _mm512_unpacklo_pd(re, im));
    store_alternate(rows + 1, k, _mm512_unpackhi_pd(re, im));
}

static inline void split(Vector *re, Vector *im, const Amplitude *at)
{
    const Vector low = _mm512_loadu_pd(at), high = _mm512_loadu_pd(at + 4);
    *re = _mm512_permutex2var_pd(low, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), high);
    *im = _mm512_permutex2var_pd(low, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), high);
}

static inline void join(Amplitude *at, Vector re, Vector im)
{
    const __m512i low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    const __m512i high = _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15);
    _mm512_storeu_pd(at, _mm512_permutex2var_pd(re, low, im));
    _mm512_storeu_pd(at + 4, _mm512_permutex2var_pd(re, high, im));
}

#include "exact/loops_body.h"

const ExactLoops exact_loops_avx512 = EXACT_LOOPS;
