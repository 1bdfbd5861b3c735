/* The loops at sixteen lanes. loops_plain.c says what each definition means. */
#include "screen/cpu/loops.h"

#include <immintrin.h>

enum { LANES = 16, HAS_FMA = 1, HAS_HALF = 1, LOOKAHEAD_LINES = 2 };

typedef __m512 Vec;

INLINE Vec broadcast(float value)
{
    return _mm512_set1_ps(value);
}

INLINE Vec in_register(Vec value)
{
    __asm__("" : "+v"(value));
    return value;
}

INLINE Vec add_product(Vec a, Vec b, Vec c)
{
    return _mm512_fmadd_ps(b, c, a);
}

INLINE Vec subtract_product(Vec a, Vec b, Vec c)
{
    return _mm512_fnmadd_ps(b, c, a);
}

INLINE Vec twice_less(Vec a, Vec b)
{
    return _mm512_fmsub_ps(a, broadcast(2), b);
}

INLINE Vec larger_bits(Vec a, Vec b)
{
    return (Vec)_mm512_max_epu32((__m512i)a, (__m512i)b);
}

INLINE Vec load_stored(const char *in, size_t sample_bytes)
{
    return sample_bytes == 2 ? _mm512_cvtph_ps(_mm256_loadu_si256((const void *)in))
                             : _mm512_loadu_ps(in);
}

INLINE void store_stored(char *out, Vec values, size_t sample_bytes)
{
    if (sample_bytes == 2)
        _mm256_storeu_si256((void *)out, _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
    else
        _mm512_storeu_ps(out, values);
}

INLINE void stream(Vec *out, Vec values)
{
    _mm512_stream_ps((float *)out, values);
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
        pairs[j] = _mm512_unpacklo_ps(x[2 * j], x[2 * j + 2]);
        pairs[j + 1] = _mm512_unpackhi_ps(x[2 * j], x[2 * j + 2]);
    }
    UNROLL
    for (size_t j = 0; j < LANES; j += 2) {
        const size_t from = j / 4 * 4 + j / 2 % 2;
        fours[j] = _mm512_shuffle_ps(pairs[from], pairs[from + 2], 0x44);
        fours[j + 1] = _mm512_shuffle_ps(pairs[from], pairs[from + 2], 0xEE);
    }
    UNROLL
    for (size_t j = 0; j < 4; j++) {
        const Vec even = _mm512_shuffle_f32x4(fours[j], fours[j + 4], 0x88);
        const Vec odd = _mm512_shuffle_f32x4(fours[j], fours[j + 4], 0xDD);
        const Vec later_even = _mm512_shuffle_f32x4(fours[j + 8], fours[j + 12], 0x88);
        const Vec later_odd = _mm512_shuffle_f32x4(fours[j + 8], fours[j + 12], 0xDD);
        x[2 * j] = _mm512_shuffle_f32x4(even, later_even, 0x88);
        x[2 * (j + 4)] = _mm512_shuffle_f32x4(odd, later_odd, 0x88);
        x[2 * (j + 8)] = _mm512_shuffle_f32x4(even, later_even, 0xDD);
        x[2 * (j + 12)] = _mm512_shuffle_f32x4(odd, later_odd, 0xDD);
    }
}

/* An 8 x 8 transposition in every 16 bytes. */
INLINE void transpose_eights(__m512i out[8], const __m512i *in)
{
    __m512i pairs[8], fours[8];
    UNROLL
    for (size_t j = 0; j < 8; j += 2) {
        pairs[j] = _mm512_unpacklo_epi16(in[j], in[j + 1]);
        pairs[j + 1] = _mm512_unpackhi_epi16(in[j], in[j + 1]);
    }
    UNROLL
    for (size_t j = 0; j < 8; j += 2) {
        const size_t from = j / 4 * 4 + j / 2 % 2;
        fours[j] = _mm512_unpacklo_epi32(pairs[from], pairs[from + 2]);
        fours[j + 1] = _mm512_unpackhi_epi32(pairs[from], pairs[from + 2]);
    }
    UNROLL
    for (size_t j = 0; j < 4; j++) {
        out[2 * j] = _mm512_unpacklo_epi64(fours[j], fours[j + 4]);
        out[2 * j + 1] = _mm512_unpackhi_epi64(fours[j], fours[j + 4]);
    }
}

INLINE void transpose_halves(Vec *x)
{
    __m512i *rows = (__m512i *)x, upper[8], lower[8];
    transpose_eights(upper, rows);
    transpose_eights(lower, rows + 8);
    const __m512i left = _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13);
    const __m512i right = _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15);
    UNROLL
    for (size_t j = 0; j < 8; j++) {
        rows[j] = _mm512_permutex2var_epi64(upper[j], left, lower[j]);
        rows[j + 8] = _mm512_permutex2var_epi64(upper[j], right, lower[j]);
    }
}

INLINE void store_steps(uint8_t *out, const Vec steps[4])
{
    __m512i counts[4];
    UNROLL
    for (size_t j = 0; j < 4; j++)
        counts[j] = _mm512_cvttps_epi32(_mm512_min_ps(steps[j], broadcast(MAX_STEPS)));
    const __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32(counts[0], counts[1]),
                                              _mm512_packs_epi32(counts[2], counts[3]));
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    _mm512_storeu_si512(out, _mm512_permutexvar_epi32(order, bytes));
}

INLINE void reverse_lanes_of_bytes(uint8_t *out, const uint8_t *in)
{
    const __m128i order = _mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    _mm_storeu_si128((void *)out, _mm_shuffle_epi8(_mm_loadu_si128((const void *)in), order));
}

#include "screen/cpu/column_pass.h"
#include "screen/cpu/row_pass.h"

const Loops loops_avx512 = {LANES, true, transform_columns, transform_rows};
