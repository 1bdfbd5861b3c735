/* The loops at sixteen lanes. loops_plain.c says what each definition means. */
#include "screen/cpu/loops.h"

#include <immintrin.h>

enum { LANES = 16, HAS_FMA = 1, HAS_HALF = 1, LOOKAHEAD_LINES = 2 };

typedef __m512 Vec;
typedef __m512i Ints;

#define WIDE(name) _mm512_##name
#define load_halves _mm256_loadu_si256
#define store_halves _mm256_storeu_si256

#include "screen/cpu/loops_x86.h"

INLINE void transpose_floats(Vec *x)
{
    Vec fours[LANES];
    transpose_fours(fours, x);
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
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    _mm512_storeu_si512(out, _mm512_permutexvar_epi32(order, pack_steps(steps)));
}

INLINE void reverse_lanes_of_bytes(uint8_t *out, const uint8_t *in)
{
    const __m128i order = _mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    _mm_storeu_si128((void *)out, _mm_shuffle_epi8(_mm_loadu_si128((const void *)in), order));
}

#include "screen/cpu/column_pass.h"
#include "screen/cpu/row_pass.h"

const Loops loops_avx512 = {LANES, true, transform_columns, transform_rows};
