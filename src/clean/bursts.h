#ifndef PERIASTRON_CLEAN_BURSTS_H
#define PERIASTRON_CLEAN_BURSTS_H

#include <stdbool.h>
#include <stddef.h>

/* The undelayed sums over each half of the band. Interference reaches both at once, while a pulse
 * from afar reaches the lower half later. */
typedef struct {
    const float *upper, *lower;
    size_t count;
    float least_sigma; /* The noise of both together is taken to be at least this. */
} HalfBands;

/* Flags the samples that belong to a burst of interference or a dropout, and returns how many.
 * `is_not_noise` flags those and dispersed pulses, which must not count as a channel's noise
 * either. `scratch` has room for twice as many samples. */
size_t bursts_find(bool *in_burst, bool *is_not_noise, const HalfBands *halves, float *scratch);

/* The first sample from `first` on that is not flagged, or `count`. */
static inline size_t burst_end(const bool *in_burst, size_t first, size_t count)
{
    while (first < count && in_burst[first])
        first++;
    return first;
}

#endif
