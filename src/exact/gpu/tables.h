#ifndef PERIASTRON_EXACT_GPU_TABLES_H
#define PERIASTRON_EXACT_GPU_TABLES_H

#include "exact/gpu/workshop.h"

/* The host's part in scaling a spectrum on a device. No OpenCL calls. */

/* Places the knots and the spot, lays out the tables, and fills in the zapped ranges and noise. */
Status tables_begin(DeviceSeries *series, const WhiteningInput *input, Error *err);

/* Round 0 is the rough curve's. Its knots stand twice in the crossing, from this one on. */
size_t tables_first_knot(const DeviceSeries *series, size_t round);
void tables_ask_for_levels(DeviceSeries *series, size_t round);
/* Makes the curve and its pieces from the first answers. False if they cannot be right. */
bool tables_take_levels(DeviceSeries *series, size_t round);
/* Whether the second answers of both rounds are the same. */
bool tables_levels_repeat(const DeviceSeries *series);

/* Whether the spot's bins, in the crossing, were scaled as the plain twins scale them. */
bool tables_bear_out_spot(DeviceSeries *series);

#endif
