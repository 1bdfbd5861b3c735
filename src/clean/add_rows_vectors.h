/* The body of add_rows_avx2() and add_rows_avx512(). Whoever includes it defines VECTOR_BYTES. */

#include "clean/add_rows.h"

typedef float Vector __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

/* Eight sums at once hide the latency of an addition. */
enum { LANES = VECTOR_BYTES / sizeof(float), N_SUMS = 8, STRETCH = LANES * N_SUMS };

static inline void add_stretch(float *restrict out, const float *restrict base,
                               const size_t *offsets, size_t n_rows, float scale)
{
    Vector sums[N_SUMS] = {0};
    for (size_t r = 0; r < n_rows; r++) {
        const Vector *row = (const Vector *)(base + offsets[r]);
#pragma GCC unroll 8
        for (size_t k = 0; k < N_SUMS; k++)
            sums[k] += row[k];
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < N_SUMS; k++)
        ((Vector *)out)[k] = sums[k] * scale;
}

static inline void add_rows_in_vectors(float *restrict out, size_t count,
                                       const float *restrict base, const size_t *offsets,
                                       size_t n_rows, float scale)
{
    if (count < STRETCH) {
        add_rows_plain(out, count, base, offsets, n_rows, scale);
        return;
    }
    for (size_t t = 0; t < count; t += STRETCH) {
        /* The last stretch steps back to end with the row. */
        const size_t first = t + STRETCH <= count ? t : count - STRETCH;
        add_stretch(out + first, base + first, offsets, n_rows, scale);
    }
}
