#ifndef PERIASTRON_EXACT_GPU_TABLES_H
#define PERIASTRON_EXACT_GPU_TABLES_H

#include "exact/gpu/workshop.h"

/* The host's part in scaling a spectrum on a device. No OpenCL calls. */

/* Places the knots and the spot, lays out the tables, and fills in the zapped ranges and noise. */
Status tables_begin(DeviceSeries *series, const WhiteningInput *input, Error *err);

/* Round 0 is the rough curve's. The first sets out its knots for the device; the second makes the
 * curve and its pieces from the answers, or returns false if they cannot be right. */
void tables_ask_for_levels(DeviceSeries *series, size_t round);
bool tables_take_levels(DeviceSeries *series, size_t round);

/* Whether the spot's bins, in the crossing, were scaled as the plain twins scale them. */
bool tables_bear_out_spot(DeviceSeries *series);

#endif
