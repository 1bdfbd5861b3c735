/* Twin of lag_steps.c. Nothing is fused, so that both give the same bits. */
#include "telescope/wapp/lag_steps.h"

#include <immintrin.h>

enum { LANES = 8 };
_Static_assert((int)CURVE_PIECES == LANES, "one register holds a term of every piece");

static inline __m256i load_counts(const uint8_t *counts, size_t index, unsigned lag_bytes)
{
    const void *start = counts + index * lag_bytes;
    if (lag_bytes == 2)
        return _mm256_cvtepu16_epi32(_mm_loadu_si128(start));
    if (lag_bytes == 1)
        return _mm256_cvtepu8_epi32(_mm_loadl_epi64(start));
    return _mm256_loadu_si256(start);
}

static void correct(float *lags, const uint8_t *counts, size_t n, const LagCorrection *correction)
{
    const unsigned lag_bytes = correction->lag_bytes;
    const __m256i whole_bias = _mm256_set1_epi32((int)correction->whole_bias);
    const __m256 scale = _mm256_set1_ps(correction->scale);
    const __m256 bias_fraction = _mm256_set1_ps(correction->bias_fraction);
    const __m256 term0 = _mm256_loadu_ps(correction->curve.term[0]);
    const __m256 term1 = _mm256_loadu_ps(correction->curve.term[1]);
    const __m256 term2 = _mm256_loadu_ps(correction->curve.term[2]);
    const __m256 term3 = _mm256_loadu_ps(correction->curve.term[3]);
    const __m256 first0 = _mm256_set1_ps(term0[0]), first1 = _mm256_set1_ps(term1[0]);
    const __m256 first2 = _mm256_set1_ps(term2[0]), first3 = _mm256_set1_ps(term3[0]);
    for (size_t j = 0; j < n; j += LANES) {
        const __m256i excess = _mm256_sub_epi32(load_counts(counts, j, lag_bytes), whole_bias);
        const __m256 ratio = (_mm256_cvtepi32_ps(excess) - bias_fraction) * scale;
        /* Most lags are small and lie in the first piece, which needs no choosing. */
        const __m256 near = ratio * ratio * _mm256_set1_ps(CURVE_PIECES);
        if (_mm256_movemask_ps(_mm256_cmp_ps(near, _mm256_set1_ps(1), _CMP_NLT_UQ)) == 0) {
            const __m256 gain = ((first3 * near + first2) * near + first1) * near + first0;
            _mm256_storeu_ps(lags + j, gain * ratio + _mm256_loadu_ps(lags + j));
            continue;
        }
        const __m256 u = _mm256_max_ps(_mm256_min_ps(ratio, _mm256_set1_ps(1)), _mm256_set1_ps(-1));
        const __m256 place = _mm256_mul_ps(_mm256_mul_ps(u, u), _mm256_set1_ps(CURVE_PIECES));
        const __m256i piece =
            _mm256_min_epi32(_mm256_cvttps_epi32(place), _mm256_set1_epi32(CURVE_PIECES - 1));
        const __m256 x = _mm256_sub_ps(place, _mm256_cvtepi32_ps(piece));
        __m256 gain = _mm256_permutevar8x32_ps(term3, piece);
        gain = gain * x + _mm256_permutevar8x32_ps(term2, piece);
        gain = gain * x + _mm256_permutevar8x32_ps(term1, piece);
        gain = gain * x + _mm256_permutevar8x32_ps(term0, piece);
        _mm256_storeu_ps(lags + j, gain * u + _mm256_loadu_ps(lags + j));
    }
}

/* Four floats, each twice, in the given order. */
static inline __m256 load_doubled(const float *values, __m256i order)
{
    return _mm256_permutevar8x32_ps(_mm256_castps128_ps256(_mm_loadu_ps(values)), order);
}

static void twist(float *bins, const float *lags, size_t n, const LagTwiddles *twiddles)
{
    const __m256i forwards = _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3);
    const __m256i backwards = _mm256_setr_epi32(3, 3, 2, 2, 1, 1, 0, 0);
    const float *near = twiddles->near, *far = twiddles->far;
    for (size_t j = 0; j < n / 2; j += LANES / 2) {
        const __m256 near_part =
            _mm256_mul_ps(load_doubled(lags + j, forwards), _mm256_loadu_ps(near + 2 * j));
        const __m256 far_part =
            load_doubled(lags + n - j - 3, backwards) * _mm256_loadu_ps(far + 2 * j);
        _mm256_storeu_ps(bins + 2 * j, near_part + far_part);
    }
    for (size_t part = n; part < n + 2; part++)
        bins[part] = lags[n / 2] * near[part] + lags[n / 2] * far[part];
}

static void interleave(float *spectrum, const float *permuted, size_t n)
{
    const __m256i backwards = _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0);
    for (size_t k = 0; k < n / 2; k += LANES) {
        const __m256 even = _mm256_loadu_ps(permuted + k);
        const __m256 odd =
            _mm256_permutevar8x32_ps(_mm256_loadu_ps(permuted + n - LANES - k), backwards);
        const __m256 low = _mm256_unpacklo_ps(even, odd), high = _mm256_unpackhi_ps(even, odd);
        _mm256_storeu_ps(spectrum + 2 * k, _mm256_permute2f128_ps(low, high, 0x20));
        _mm256_storeu_ps(spectrum + 2 * k + LANES, _mm256_permute2f128_ps(low, high, 0x31));
    }
}

const LagSteps lag_steps_avx2 = {correct, twist, interleave};
