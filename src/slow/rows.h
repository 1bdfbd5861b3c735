#ifndef PERIASTRON_SLOW_ROWS_H
#define PERIASTRON_SLOW_ROWS_H

#include "base/vectors.h"

#include <stddef.h>

/* The inner loops of fast folding. They work in whole vectors, so each may read and write up to
 * ROW_MARGIN values past the end of a row. All levels give the same values. */

enum { ROW_MARGIN = 16, N_BOXCARS = 5 };

static const int boxcar_bins[N_BOXCARS] = {1, 2, 3, 4, 6};

typedef struct {
    /* out[i] = head[i] + tail[(i + shift) % n_bins], for a shift below n_bins. */
    void (*add_turned)(float *out, const float *head, const float *tail, size_t shift,
                       size_t n_bins);
    /* The largest sum of any boxcar, times its scale. The row's margin must repeat its start. */
    float (*best_boxcar)(const float *row, size_t n_bins, const float scales[N_BOXCARS]);
} RowLoops;

extern const RowLoops plain_row_loops, avx2_row_loops;

static inline const RowLoops *row_loops_for(VectorLevel level)
{
    return FOR_VECTORS(level, &plain_row_loops, &avx2_row_loops, &avx2_row_loops);
}

#endif
