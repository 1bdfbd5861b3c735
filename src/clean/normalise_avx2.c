#include "clean/normalise.h"

#include "base/status.h"

#include <immintrin.h>

enum { N_SAMPLES = 8, N_CHANNELS = 4, RUN_SAMPLES = 32 };

/* Four channels of sample t in the lower half, and of sample t + 4 in the upper. */
static inline __m256 load_halves(const float *spectra, size_t t, size_t n_channels)
{
    return _mm256_loadu2_m128(spectra + (t + 4) * n_channels, spectra + t * n_channels);
}

static inline void store_scaled(Level *row, __m256 values, const ChannelScale *scale, __m256 share)
{
    const __m256 sigmas = (values - scale->level - scale->rise * share) * scale->gain;
    const __m256 capped =
        _mm256_min_ps(sigmas * (float)LEVELS_PER_SIGMA, _mm256_set1_ps(LARGEST_LEVEL));
    const __m256i whole = _mm256_cvtps_epi32(_mm256_max_ps(capped, _mm256_set1_ps(-LARGEST_LEVEL)));
    _mm_storeu_si128((__m128i *)row, _mm_packs_epi32(_mm256_castsi256_si128(whole),
                                                     _mm256_extracti128_si256(whole, 1)));
}

static inline void normalise_tile(Level *restrict rows, size_t stride,
                                  const float *restrict spectra, size_t n_channels,
                                  const ChannelScale *scales, __m256 share)
{
    const __m256 a = load_halves(spectra, 0, n_channels), b = load_halves(spectra, 1, n_channels);
    const __m256 c = load_halves(spectra, 2, n_channels), d = load_halves(spectra, 3, n_channels);
    const __m256 ab_low = _mm256_unpacklo_ps(a, b), ab_high = _mm256_unpackhi_ps(a, b);
    const __m256 cd_low = _mm256_unpacklo_ps(c, d), cd_high = _mm256_unpackhi_ps(c, d);
    store_scaled(rows, _mm256_shuffle_ps(ab_low, cd_low, 0x44), scales, share);
    store_scaled(rows + stride, _mm256_shuffle_ps(ab_low, cd_low, 0xEE), scales + 1, share);
    store_scaled(rows + 2 * stride, _mm256_shuffle_ps(ab_high, cd_high, 0x44), scales + 2, share);
    store_scaled(rows + 3 * stride, _mm256_shuffle_ps(ab_high, cd_high, 0xEE), scales + 3, share);
}

void normalise_avx2(Level *restrict levels, size_t stride, const float *restrict spectra,
                    size_t count, size_t n_channels, const ChannelScale *scales)
{
    const float pace = 1 / (float)count;
    const size_t n_tiled = count - count % N_SAMPLES;
    const size_t n_tiled_channels = n_channels - n_channels % N_CHANNELS;
    for (size_t first = 0; first < n_tiled; first += RUN_SAMPLES) {
        for (size_t c = 0; c < n_tiled_channels; c += N_CHANNELS) {
            for (size_t t = first; t < first + RUN_SAMPLES && t < n_tiled; t += N_SAMPLES) {
                const __m256 share = (_mm256_setr_ps(0, 1, 2, 3, 4, 5, 6, 7) + (float)t) * pace;
                normalise_tile(levels + c * stride + t, stride, spectra + t * n_channels + c,
                               n_channels, scales + c, share);
                /* Too many rows are written at once for the processor to foresee. */
                for (size_t row = c; row < c + N_CHANNELS; row++)
                    __builtin_prefetch(levels + row * stride + MIN(t + RUN_SAMPLES, count), 1, 2);
            }
        }
    }
    for (size_t c = 0; c < n_channels; c++) {
        for (size_t t = c < n_tiled_channels ? n_tiled : 0; t < count; t++)
            levels[c * stride + t] =
                normalise_sample(spectra[t * n_channels + c], &scales[c], t, pace);
    }
}
