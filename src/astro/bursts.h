#ifndef PERIASTRON_ASTRO_BURSTS_H
#define PERIASTRON_ASTRO_BURSTS_H

#include <stdbool.h>
#include <stddef.h>

/* Interference that reaches all channels at once stands out in their undelayed sum, where a pulse
 * from afar is smeared. Flags the samples of `sum` that belong to such a burst or dropout, and
 * returns how many. Its noise is taken to be at least least_sigma. Overwrites `sum`, and `scratch`,
 * which is as long. */
size_t bursts_find(bool *in_burst, float *sum, float *scratch, size_t count, float least_sigma);

#endif
