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

/* One pulse of a nearby pulsar lags too little to tell it from interference, but many together do.
 * So the lags of the bursts so far are pooled, by their width. Starts zeroed. */
enum { N_WIDTH_CLASSES = 8 };
typedef struct {
    struct {
        double count, sigmas;        /* The sum of the lags over their errors. */
        double weight, weighted_lag; /* In samples. */
    } by_width[N_WIDTH_CLASSES];
} LagPool;

/* Flags the samples that belong to a burst of interference or a dropout, and returns how many.
 * `is_not_noise` flags those and dispersed pulses, which must not count as a channel's noise
 * either. `scratch` has room for twice as many samples. Without a pool each burst is judged alone.
 */
size_t bursts_find(bool *in_burst, bool *is_not_noise, const HalfBands *halves, LagPool *pool,
                   float *scratch);

/* The first sample from `first` on that is not flagged, or `count`. */
static inline size_t burst_end(const bool *in_burst, size_t first, size_t count)
{
    while (first < count && in_burst[first])
        first++;
    return first;
}

#endif
