/* The loops at eight lanes. loops_plain.c says what each definition means. */
#include "screen/cpu/loops.h"

#include <immintrin.h>

enum { LANES = 8, HAS_FMA = 1, HAS_HALF = 1, LOOKAHEAD_LINES = 1 };

typedef __m256 Vec;

INLINE Vec broadcast(float value)
{
    return _mm256_set1_ps(value);
}

INLINE Vec in_register(Vec value)
{
    __asm__("" : "+v"(value));
    return value;
}

INLINE Vec add_product(Vec a, Vec b, Vec c)
{
    return _mm256_fmadd_ps(b, c, a);
}

INLINE Vec subtract_product(Vec a, Vec b, Vec c)
{
    return _mm256_fnmadd_ps(b, c, a);
}

INLINE Vec twice_less(Vec a, Vec b)
{
    return _mm256_fmsub_ps(a, broadcast(2), b);
}

INLINE Vec larger_bits(Vec a, Vec b)
{
    return (Vec)_mm256_max_epu32((__m256i)a, (__m256i)b);
}

INLINE Vec load_stored(const char *in, size_t sample_bytes)
{
    return sample_bytes == 2 ? _mm256_cvtph_ps(_mm_loadu_si128((const void *)in))
                             : _mm256_loadu_ps((const void *)in);
}

INLINE void store_stored(char *out, Vec values, size_t sample_bytes)
{
    if (sample_bytes == 2)
        _mm_storeu_si128((void *)out, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
    else
        _mm256_storeu_ps((void *)out, values);
}

INLINE void stream(Vec *out, Vec values)
{
    _mm256_stream_ps((float *)out, values);
}

INLINE void finish_streaming(void)
{
    _mm_sfence();
}

INLINE void transpose_floats(Vec *x)
{
    Vec pairs[LANES], fours[LANES];
    UNROLL
    for (size_t j = 0; j < LANES; j += 2) {
        pairs[j] = _mm256_unpacklo_ps(x[2 * j], x[2 * j + 2]);
        pairs[j + 1] = _mm256_unpackhi_ps(x[2 * j], x[2 * j + 2]);
    }
    UNROLL
    for (size_t j = 0; j < LANES; j += 2) {
        const size_t from = j / 4 * 4 + j / 2 % 2;
        fours[j] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], 0x44);
        fours[j + 1] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], 0xEE);
    }
    UNROLL
    for (size_t j = 0; j < 4; j++) {
        x[2 * j] = _mm256_permute2f128_ps(fours[j], fours[j + 4], 0x20);
        x[2 * (j + 4)] = _mm256_permute2f128_ps(fours[j], fours[j + 4], 0x31);
    }
}

INLINE void transpose_halves(Vec *x)
{
    __m256i *rows = (__m256i *)x, pairs[8], fours[8];
    UNROLL
    for (size_t j = 0; j < 8; j += 2) {
        pairs[j] = _mm256_unpacklo_epi16(rows[j], rows[j + 1]);
        pairs[j + 1] = _mm256_unpackhi_epi16(rows[j], rows[j + 1]);
    }
    UNROLL
    for (size_t j = 0; j < 8; j += 2) {
        const size_t from = j / 4 * 4 + j / 2 % 2;
        fours[j] = _mm256_unpacklo_epi32(pairs[from], pairs[from + 2]);
        fours[j + 1] = _mm256_unpackhi_epi32(pairs[from], pairs[from + 2]);
    }
    UNROLL
    for (size_t j = 0; j < 4; j++) {
        rows[2 * j] = _mm256_unpacklo_epi64(fours[j], fours[j + 4]);
        rows[2 * j + 1] = _mm256_unpackhi_epi64(fours[j], fours[j + 4]);
    }
}

INLINE void store_steps(uint8_t *out, const Vec steps[4])
{
    __m256i counts[4];
    UNROLL
    for (size_t j = 0; j < 4; j++)
        counts[j] = _mm256_cvttps_epi32(_mm256_min_ps(steps[j], broadcast(MAX_STEPS)));
    const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(counts[0], counts[1]),
                                              _mm256_packs_epi32(counts[2], counts[3]));
    _mm256_storeu_si256(
        (void *)out, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

INLINE void reverse_lanes_of_bytes(uint8_t *out, const uint8_t *in)
{
    uint64_t bytes;
    memcpy(&bytes, in, sizeof bytes);
    bytes = __builtin_bswap64(bytes);
    memcpy(out, &bytes, sizeof bytes);
}

#include "screen/cpu/column_pass.h"
#include "screen/cpu/row_pass.h"


const Loops loops_avx2 = {LANES, true, transform_columns, transform_rows};
