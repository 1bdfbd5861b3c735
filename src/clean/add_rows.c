#include "clean/add_rows.h"

/* Loops of a fixed length, which compilers turn into whatever vectors every such processor has. */
enum { LANES = 32 };

void add_rows_plain(float *restrict out, size_t count, const float *restrict base,
                    const size_t *offsets, size_t n_rows, float scale)
{
    size_t t = 0;
    for (; t + LANES <= count; t += LANES) {
        float sums[LANES] = {0};
        for (size_t r = 0; r < n_rows; r++) {
            const float *row = base + offsets[r] + t;
#pragma GCC unroll 8
            for (size_t lane = 0; lane < LANES; lane++)
                sums[lane] += row[lane];
        }
        for (size_t lane = 0; lane < LANES; lane++)
            out[t + lane] = sums[lane] * scale;
    }
    for (; t < count; t++) {
        float sum = 0;
        for (size_t r = 0; r < n_rows; r++)
            sum += base[offsets[r] + t];
        out[t] = sum * scale;
    }
}

AddRows *add_rows_for(VectorLevel vectors)
{
    return FOR_VECTORS(vectors, add_rows_plain, add_rows_avx2, add_rows_avx512);
}
