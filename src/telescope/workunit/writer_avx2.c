#include "telescope/workunit/writer.h"

#include <immintrin.h>

enum { STEP = 32 };

static inline __m256i eight_levels(const float *samples, const Quantiser *quantiser)
{
    const __m256 level = _mm256_add_ps(
        _mm256_mul_ps(_mm256_loadu_ps(samples), _mm256_set1_ps(quantiser->levels_per_sigma)),
        _mm256_set1_ps(quantiser->zero));
    const __m256 capped = _mm256_min_ps(level, _mm256_set1_ps(quantiser->highest));
    return _mm256_cvtps_epi32(_mm256_max_ps(capped, _mm256_set1_ps(quantiser->lowest)));
}

/* A byte for each of STEP samples, in order. */
static inline __m256i level_bytes(const float *samples, const Quantiser *quantiser)
{
    const __m256i first =
        _mm256_packs_epi32(eight_levels(samples, quantiser), eight_levels(samples + 8, quantiser));
    const __m256i second = _mm256_packs_epi32(eight_levels(samples + 16, quantiser),
                                              eight_levels(samples + 24, quantiser));
    /* Packing works within each half of a vector, which shuffles the groups of four. */
    return _mm256_permutevar8x32_epi32(_mm256_packs_epi16(first, second),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

void pack_samples_avx2(uint8_t *restrict bytes, const float *restrict samples, size_t count,
                       unsigned bits, const Quantiser *quantiser)
{
    const Quantiser held = *quantiser; /* A copy, which no store to `bytes` can change. */
    const __m256i times_16_and_1 = _mm256_set1_epi16(0x0110);
    size_t t = 0;
    for (; t + STEP <= count; t += STEP) {
        const __m256i levels = level_bytes(samples + t, &held);
        if (bits == 8) {
            _mm256_storeu_si256((__m256i *)(bytes + t), levels);
        } else {
            const __m256i pairs = _mm256_maddubs_epi16(levels, times_16_and_1);
            _mm_storeu_si128((__m128i *)(bytes + t / 2),
                             _mm_packus_epi16(_mm256_castsi256_si128(pairs),
                                              _mm256_extracti128_si256(pairs, 1)));
        }
    }
    pack_samples_plain(bytes + t * bits / 8, samples + t, count - t, bits, quantiser);
}
