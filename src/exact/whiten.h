#ifndef PERIASTRON_EXACT_WHITEN_H
#define PERIASTRON_EXACT_WHITEN_H

#include "base/caller.h"
#include "exact/grid_redness.h"
#include "model/geometry.h"
#include "model/series.h"

/* Flattens the spectrum by the estimate that the settings name, and zaps it, as docs/search.md and
 * docs/whitening.md define, in double precision. Noise then has a mean power of 1 in the search's
 * bins. A zap range is cut to the band, and a reversed one is empty. To keep the peak of memory low
 * it takes over series->samples, success or not, and sets it to NULL. *whitened gets N samples from
 * allocate_large(). */
Status whiten_series(double **whitened, Series *series, const Geometry *geometry,
                     const SearchSettings *settings, const ZapList *zaps, const Caller *caller,
                     Error *err);

/* The same by the smooth curve, but it stops at the zapped spectrum, and the gains that would give
 * its noise a mean power of 1. Both must be freed, success or not. */
Status whiten_spectrum(Grid *grid, GridGains *gains, Series *series, const Geometry *geometry,
                       const ZapList *zaps, const Caller *caller, Error *err);

/* The length of its transforms, and the factor after the unnormalised inverse one. */
uint32_t whitening_length(const Geometry *geometry, const SearchSettings *settings);
double whitening_scale(const Geometry *geometry, NoiseEstimate noise);

#endif
