#include "screen/cpu/sieve.h"

#include "base/inline.h"

#include <immintrin.h>

#define SIXTEEN_BINS(j, l)                                                                         \
    FOUR_BINS(j, l), FOUR_BINS((j) + 4, l), FOUR_BINS((j) + 8, l), FOUR_BINS((j) + 12, l)

/* One harmonic of a block. A shuffle reaches 16 bytes, which serve both halves if l is below 8. */
INLINE __m256i term(const uint8_t *steps, size_t block, int l)
{
    const uint8_t *first = steps + 2 * block * (size_t)l;
    if (l >= 9)
        __builtin_prefetch(first + 512);
    if (l == 16)
        return _mm256_loadu_si256((const void *)first);
    if (l < 8)
        return _mm256_shuffle_epi8(
            _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)first)),
            _mm256_setr_epi8(SIXTEEN_BINS(0, l), SIXTEEN_BINS(16, l)));
    return _mm256_shuffle_epi8(_mm256_loadu2_m128i((const void *)(first + l), (const void *)first),
                               _mm256_setr_epi8(SIXTEEN_BINS(0, l), SIXTEEN_BINS(0, l)));
}

INLINE __m256i two_terms(const uint8_t *steps, size_t block, int l, int other_l)
{
    return _mm256_adds_epu8(term(steps, block, l), term(steps, block, other_l));
}

INLINE __m256i four_terms(const uint8_t *steps, size_t block, int l, int gap)
{
    return _mm256_adds_epu8(two_terms(steps, block, l, l - gap),
                            two_terms(steps, block, l - 2 * gap, l - 3 * gap));
}

uint32_t sieve_avx2(const uint8_t *steps, const unsigned limits[N_LEVELS], uint32_t block,
                    uint32_t end_block, uint32_t *passed)
{
    /* A saturating subtraction leaves something only of a sum that reaches the limit. */
    __m256i below[N_LEVELS];
    for (unsigned level = 0; level < N_LEVELS; level++) {
        if (limits[level] == 0) {
            *passed = UINT32_MAX;
            return block;
        }
        below[level] = _mm256_set1_epi8((char)(limits[level] - 1));
    }
    for (; block < end_block; block++) {
        __m256i sum = term(steps, block, 16);
        __m256i excess = _mm256_subs_epu8(sum, below[0]);
        sum = _mm256_adds_epu8(sum, term(steps, block, 8));
        excess |= _mm256_subs_epu8(sum, below[1]);
        sum = _mm256_adds_epu8(sum, two_terms(steps, block, 12, 4));
        excess |= _mm256_subs_epu8(sum, below[2]);
        sum = _mm256_adds_epu8(sum, four_terms(steps, block, 14, 4));
        excess |= _mm256_subs_epu8(sum, below[3]);
        sum = _mm256_adds_epu8(sum, four_terms(steps, block, 15, 2));
        sum = _mm256_adds_epu8(sum, four_terms(steps, block, 7, 2));
        excess |= _mm256_subs_epu8(sum, below[4]);
        if (!_mm256_testz_si256(excess, excess)) {
            *passed =
                ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(excess, _mm256_setzero_si256()));
            break;
        }
    }
    return block;
}
