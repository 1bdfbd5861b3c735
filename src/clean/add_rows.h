#ifndef PERIASTRON_CLEAN_ADD_ROWS_H
#define PERIASTRON_CLEAN_ADD_ROWS_H

#include "base/vectors.h"
#include "clean/records.h"

#include <stddef.h>

/* The inner loops of dedispersion: out[t] is the sum over r of base[offsets[r] + t], modulo 2^32.
 * Every variant gives the same bits. `out` must overlap no row. */
typedef void AddLevels(int32_t *restrict out, size_t count, const Level *restrict base,
                       const size_t *offsets, size_t n_rows);
/* The same for rows of such sums, and then times `scale`. */
typedef void AddSums(float *restrict out, size_t count, const int32_t *restrict base,
                     const size_t *offsets, size_t n_rows, float scale);

AddLevels add_levels_plain, add_levels_avx2, add_levels_avx512;
AddSums add_sums_plain, add_sums_avx2, add_sums_avx512;

AddLevels *add_levels_for(VectorLevel vectors);
AddSums *add_sums_for(VectorLevel vectors);

#endif
