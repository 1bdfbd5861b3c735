#ifndef PERIASTRON_SLOW_FFA_H
#define PERIASTRON_SLOW_FFA_H

#include "base/caller.h"
#include "model/series.h"
#include "slow/pulse.h"

/* Staelin's fast folding algorithm, as a screen. It folds a series at every period, and then again
 * at half the resolution, for longer periods and wider pulses, until nothing is left. */

enum { MAX_FFA_PEAKS = 48, MAX_FFA_BINS = 1024 };

/* What to search. Periods are in samples. */
typedef struct {
    uint32_t n_samples;
    double sample_time_s;
    double shortest_period, longest_period;
    uint32_t most_bins; /* In a profile. */
} FfaRange;

/* The best of each group of neighbouring periods, best first. */
typedef struct {
    PulseGuess peaks[MAX_FFA_PEAKS];
    size_t count;
} FfaPeaks;

/* The samples are white noise of unit variance, and whatever is to be found. Each thread takes
 * memory of its own. */
Status ffa_screen(FfaPeaks *found, const float *samples, const FfaRange *range, double least_snr,
                  const Caller *caller, Error *err);

/* How many bins all its profiles have together. */
double ffa_count_bins(const FfaRange *range);

/* The narrowest of the bins at this period, in samples. */
double ffa_finest_bin(const FfaRange *range, double period);

#endif
