#include "slow/rows.h"

#include <immintrin.h>
#include <math.h>

static inline void add(float *out, const float *a, const float *b, size_t count)
{
    for (size_t i = 0; i < count; i += 16) {
        _mm256_storeu_ps(out + i, _mm256_loadu_ps(a + i) + _mm256_loadu_ps(b + i));
        _mm256_storeu_ps(out + i + 8, _mm256_loadu_ps(a + i + 8) + _mm256_loadu_ps(b + i + 8));
    }
}

static void add_turned(float *out, const float *head, const float *tail, size_t shift,
                       size_t n_bins)
{
    add(out, head, tail + shift, n_bins - shift);
    add(out + n_bins - shift, head + n_bins - shift, tail, shift);
}

static float best_boxcar(const float *row, size_t n_bins, const float scales[N_BOXCARS])
{
    __m256 one = _mm256_set1_ps(-INFINITY), two = one, three = one, four = one, six = one;
    for (const float *at = row; at < row + n_bins; at += 8) {
        __m256 sum = _mm256_loadu_ps(at);
        one = _mm256_max_ps(one, sum);
        two = _mm256_max_ps(two, sum += _mm256_loadu_ps(at + 1));
        three = _mm256_max_ps(three, sum += _mm256_loadu_ps(at + 2));
        four = _mm256_max_ps(four, sum += _mm256_loadu_ps(at + 3));
        six = _mm256_max_ps(six, sum + (_mm256_loadu_ps(at + 4) + _mm256_loadu_ps(at + 5)));
    }
    const __m256 most = _mm256_max_ps(
        _mm256_max_ps(one * scales[0], two * scales[1]),
        _mm256_max_ps(_mm256_max_ps(three * scales[2], four * scales[3]), six * scales[4]));
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(most), _mm256_extractf128_ps(most, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

const RowLoops avx2_row_loops = {add_turned, best_boxcar};
