#ifndef PERIASTRON_CLEAN_ADD_ROWS_H
#define PERIASTRON_CLEAN_ADD_ROWS_H

#include "base/vectors.h"

#include <stddef.h>

/* The inner loop of dedispersion: out[t] = scale * the sum over r of base[offsets[r] + t]. Rows are
 * added in order, so every variant gives the same bits. `out` must overlap no row. */
typedef void AddRows(float *restrict out, size_t count, const float *restrict base,
                     const size_t *offsets, size_t n_rows, float scale);

AddRows add_rows_plain, add_rows_avx2, add_rows_avx512;

AddRows *add_rows_for(VectorLevel vectors);

#endif
