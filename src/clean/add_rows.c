#include "clean/add_rows.h"

/* Loops of a fixed length, which compilers turn into whatever vectors every such processor has. */
enum { LANES = 32 };

static inline void add_level_lanes(int32_t *restrict out, size_t n_lanes,
                                   const Level *restrict base, const size_t *offsets, size_t n_rows)
{
    int32_t sums[LANES] = {0}; /* No count of channels can overflow them. */
    for (size_t r = 0; r < n_rows; r++)
        for (size_t lane = 0; lane < n_lanes; lane++)
            sums[lane] += base[offsets[r] + lane];
    for (size_t lane = 0; lane < n_lanes; lane++)
        out[lane] = sums[lane];
}

void add_levels_plain(int32_t *restrict out, size_t count, const Level *restrict base,
                      const size_t *offsets, size_t n_rows)
{
    size_t t = 0;
    for (; t + LANES <= count; t += LANES)
        add_level_lanes(out + t, LANES, base + t, offsets, n_rows);
    add_level_lanes(out + t, count - t, base + t, offsets, n_rows);
}

static inline void add_sum_lanes(float *restrict out, size_t n_lanes, const int32_t *restrict base,
                                 const size_t *offsets, size_t n_rows, float scale)
{
    uint32_t sums[LANES] = {0};
    for (size_t r = 0; r < n_rows; r++)
        for (size_t lane = 0; lane < n_lanes; lane++)
            sums[lane] += (uint32_t)base[offsets[r] + lane];
    for (size_t lane = 0; lane < n_lanes; lane++)
        out[lane] = (float)(int32_t)sums[lane] * scale;
}

void add_sums_plain(float *restrict out, size_t count, const int32_t *restrict base,
                    const size_t *offsets, size_t n_rows, float scale)
{
    size_t t = 0;
    for (; t + LANES <= count; t += LANES)
        add_sum_lanes(out + t, LANES, base + t, offsets, n_rows, scale);
    add_sum_lanes(out + t, count - t, base + t, offsets, n_rows, scale);
}

AddLevels *add_levels_for(VectorLevel vectors)
{
    return FOR_VECTORS(vectors, add_levels_plain, add_levels_avx2, add_levels_avx512);
}

AddSums *add_sums_for(VectorLevel vectors)
{
    return FOR_VECTORS(vectors, add_sums_plain, add_sums_avx2, add_sums_avx512);
}
