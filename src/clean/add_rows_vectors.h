/* The vector variants in add_rows.h. Whoever includes this defines VECTOR_BYTES, their names
 * ADD_LEVELS and ADD_SUMS, and WIDEN(levels), which loads a vector's worth as int32. */
#include "clean/add_rows.h"

#include <immintrin.h>

typedef uint32_t Sums __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef int32_t SignedSums __attribute__((vector_size(VECTOR_BYTES)));
typedef float Floats __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

enum { LANES = VECTOR_BYTES / sizeof(float), N_SUMS = 8, STRETCH = LANES * N_SUMS };

/* The processor foresees the reads of only so many rows at once. */
enum { ROWS_AT_ONCE = 8 };

void ADD_LEVELS(int32_t *restrict out, size_t count, const Level *restrict base,
                const size_t *offsets, size_t n_rows)
{
    const size_t n_whole = n_rows > 0 ? count - count % STRETCH : 0;
    for (size_t first_row = 0; first_row < n_rows; first_row += ROWS_AT_ONCE) {
        const size_t end_row =
            first_row + ROWS_AT_ONCE < n_rows ? first_row + ROWS_AT_ONCE : n_rows;
        for (size_t t = 0; t < n_whole; t += STRETCH) {
            Sums sums[N_SUMS], *stored = (Sums *)(out + t);
#pragma GCC unroll 8
            for (size_t k = 0; k < N_SUMS; k++)
                sums[k] = first_row > 0 ? stored[k] : (Sums){0};
            for (size_t r = first_row; r < end_row; r++) {
#pragma GCC unroll 8
                for (size_t k = 0; k < N_SUMS; k++)
                    sums[k] += (Sums)WIDEN(base + offsets[r] + t + k * LANES);
            }
#pragma GCC unroll 8
            for (size_t k = 0; k < N_SUMS; k++)
                stored[k] = sums[k];
        }
    }
    add_levels_plain(out + n_whole, count - n_whole, base + n_whole, offsets, n_rows);
}

void ADD_SUMS(float *restrict out, size_t count, const int32_t *restrict base,
              const size_t *offsets, size_t n_rows, float scale)
{
    if (count < STRETCH) {
        add_sums_plain(out, count, base, offsets, n_rows, scale);
        return;
    }
    for (size_t t = 0; t < count; t += STRETCH) {
        /* The last stretch steps back to end with the row. */
        const size_t first = t + STRETCH <= count ? t : count - STRETCH;
        Sums sums[N_SUMS] = {0};
        for (size_t r = 0; r < n_rows; r++) {
            const Sums *row = (const Sums *)(base + offsets[r] + first);
#pragma GCC unroll 8
            for (size_t k = 0; k < N_SUMS; k++)
                sums[k] += row[k];
        }
#pragma GCC unroll 8
        for (size_t k = 0; k < N_SUMS; k++)
            ((Floats *)(out + first))[k] =
                __builtin_convertvector((SignedSums)sums[k], Floats) * scale;
    }
}
