#ifndef PERIASTRON_EXACT_GRID_REDNESS_H
#define PERIASTRON_EXACT_GRID_REDNESS_H

#include "exact/grid.h"
#include "model/redness.h"

/* One over the smooth curve through the noise of a grid's bins. Zeroed, it is 1 everywhere. */
typedef struct {
    GainCurve curves[2]; /* The rough one and the final one. */
} GridGains;

/* The gains must be freed, success or not. */
Status grid_gains_measure(GridGains *gains, const Grid *grid, const RedSpectrum *spectrum,
                          double negligible_power, Error *err);
void grid_gains_free(GridGains *gains);

/* Multiplies each bin by its gain. */
void grid_scale(const Grid *grid, const GridGains *gains);

/* Leaves the grid as it is, and writes the real and imaginary parts of the first n_bins of those
 * products, rounded to 1,024ths. None is beyond a million, so sums of their powers stay finite. */
void grid_scale_and_round(float *parts, size_t n_bins, const Grid *grid, const GridGains *gains);

#endif
