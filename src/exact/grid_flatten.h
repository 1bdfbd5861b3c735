#ifndef PERIASTRON_EXACT_GRID_FLATTEN_H
#define PERIASTRON_EXACT_GRID_FLATTEN_H

#include "exact/grid.h"

/* Does to the grid's bins what flatten_spectrum_plain() does, in place. */
Status grid_flatten(const Grid *grid, uint32_t box, double negligible_power, Error *err);

#endif
