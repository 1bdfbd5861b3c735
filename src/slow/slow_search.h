#ifndef PERIASTRON_SLOW_SLOW_SEARCH_H
#define PERIASTRON_SLOW_SLOW_SEARCH_H

#include "base/caller.h"
#include "model/series.h"

/* The search for slow pulsars in one series. docs/slow-pulsars.md gives the method. */

#define SLOW_STAGE "Searching for slow pulsars"
#define SLOW_HIGHEST_HZ 2.0
#define SLOW_FEWEST_TURNS 3.0

enum { SLOW_KEPT_HARMONICS = 512, SLOW_BYTES_PER_SAMPLE = 64 };

typedef struct {
    double frequency_hz, width_turns, snr;
    double significance;  /* Minus log10 of the chance that one try in noise gives more. */
    uint32_t n_harmonics; /* That the S/N draws on. */
    /* Of the first n_powers harmonics, in units of the noise's. */
    float powers[SLOW_KEPT_HARMONICS];
    uint32_t n_powers;
} SlowPulsar;

/* An array released with free(). */
typedef struct {
    SlowPulsar *pulsars;
    size_t count, capacity;
} SlowList;

/* The power of two by which to downsample for this search, if pulses are smeared so much anyway. */
uint32_t slow_search_factor(uint64_t n_samples, double sample_time_s, double smearing_s);

/* Does that, in place. */
void slow_search_downsample(Series *series, double smearing_s);

/* How many independent tries the search of such a series amounts to, at most; 0 if it is too short.
 */
double slow_search_trials(uint32_t n_samples, double sample_time_s, double highest_hz);

/* Adds to `list` each pulsar that noise is not expected to match in n_trials tries: those of this
 * series, and of any others that are searched with it. It takes one thread. `zaps` may be NULL. */
Status slow_search(SlowList *list, const Series *series, double highest_hz, double n_trials,
                   const ZapList *zaps, const Caller *caller, Error *err);

#endif
