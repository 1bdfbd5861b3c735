#include "screen/narrow.h"

#include <immintrin.h>
#include <stdint.h>

void narrow_to_half_avx2(void *out, const double *in, size_t count, double scale)
{
    uint16_t *halves = out;
    size_t j = 0;
    for (; j + 8 <= count; j += 8) {
        const __m128 low = _mm256_cvtpd_ps(_mm256_loadu_pd(in + j) * scale);
        const __m128 high = _mm256_cvtpd_ps(_mm256_loadu_pd(in + j + 4) * scale);
        _mm_storeu_si128((__m128i *)(halves + j),
                         _mm256_cvtps_ph(_mm256_set_m128(high, low), _MM_FROUND_TO_NEAREST_INT));
    }
    narrow_to_half_plain(halves + j, in + j, count - j, scale);
}
