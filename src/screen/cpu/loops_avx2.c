/* The loops at eight lanes. loops_plain.c says what each definition means. */
#include "screen/cpu/loops.h"

#include <immintrin.h>

enum { LANES = 8, HAS_FMA = 1, HAS_HALF = 1, LOOKAHEAD_LINES = 1 };

typedef __m256 Vec;
typedef __m256i Ints;

#define WIDE(name) _mm256_##name
#define load_halves _mm_loadu_si128
#define store_halves _mm_storeu_si128

#include "screen/cpu/loops_x86.h"

INLINE void transpose_floats(Vec *x)
{
    Vec fours[LANES];
    transpose_fours(fours, x);
    UNROLL
    for (size_t j = 0; j < 4; j++) {
        x[2 * j] = _mm256_permute2f128_ps(fours[j], fours[j + 4], 0x20);
        x[2 * (j + 4)] = _mm256_permute2f128_ps(fours[j], fours[j + 4], 0x31);
    }
}

INLINE void transpose_halves(Vec *x)
{
    transpose_eights((Ints *)x, (Ints *)x);
}

INLINE void store_steps(uint8_t *out, const Vec steps[4])
{
    const Ints order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256((void *)out, _mm256_permutevar8x32_epi32(pack_steps(steps), order));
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
