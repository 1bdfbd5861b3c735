#ifndef PERIASTRON_EXACT_GRID_REDNESS_H
#define PERIASTRON_EXACT_GRID_REDNESS_H

#include "exact/grid.h"
#include "model/redness.h"

/* Divides the grid's bins by the smooth curve through their noise, in place. */
Status grid_deredden(const Grid *grid, const RedSpectrum *spectrum, double negligible_power,
                     Error *err);

#endif
