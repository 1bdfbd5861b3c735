#include "exact/loops.h"

#include <immintrin.h>

enum { LANES = 4, TILE_VECTORS = 4, TILE_BINS = 3 };
typedef __m256d Vector;

#define splat _mm256_set1_pd
#define multiply_add _mm256_fmadd_pd
#define square_root _mm256_sqrt_pd
#define stream _mm256_stream_pd
#define finish_streams _mm_sfence

static inline Vector widen(const float *values)
{
    return _mm256_cvtps_pd(_mm_loadu_ps(values));
}

static inline Vector reverse(Vector a)
{
    return _mm256_permute4x64_pd(a, 0x1B);
}

static inline void load_four(Vector *re, Vector *im, const Amplitude *a, const Amplitude *b,
                             const Amplitude *c, const Amplitude *d)
{
    const Vector even = _mm256_loadu2_m128d(&c->re, &a->re);
    const Vector odd = _mm256_loadu2_m128d(&d->re, &b->re);
    *re = _mm256_unpacklo_pd(even, odd);
    *im = _mm256_unpackhi_pd(even, odd);
}

static inline void gather(Vector *re, Vector *im, Amplitude *const *rows, size_t k)
{
    load_four(re, im, rows[0] + k, rows[1] + k, rows[2] + k, rows[3] + k);
}

static inline void scatter(Amplitude *const *rows, size_t k, Vector re, Vector im)
{
    _mm256_storeu2_m128d(&rows[2][k].re, &rows[0][k].re, _mm256_unpacklo_pd(re, im));
    _mm256_storeu2_m128d(&rows[3][k].re, &rows[1][k].re, _mm256_unpackhi_pd(re, im));
}

static inline void split(Vector *re, Vector *im, const Amplitude *at)
{
    load_four(re, im, at, at + 1, at + 2, at + 3);
}

static inline void join(Amplitude *at, Vector re, Vector im)
{
    const Vector even = _mm256_unpacklo_pd(re, im), odd = _mm256_unpackhi_pd(re, im);
    _mm256_storeu_pd(&at[0].re, _mm256_permute2f128_pd(even, odd, 0x20));
    _mm256_storeu_pd(&at[2].re, _mm256_permute2f128_pd(even, odd, 0x31));
}

#include "exact/loops_body.h"

const ExactLoops exact_loops_avx2 = EXACT_LOOPS;
