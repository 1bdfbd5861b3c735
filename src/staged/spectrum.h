#ifndef PERIASTRON_STAGED_SPECTRUM_H
#define PERIASTRON_STAGED_SPECTRUM_H

#include "model/series.h"
#include "staged/plan.h"

/* The plan's n_bins amplitudes of the series, whitened by the smooth curve and zapped, in memory
 * from allocate_large(). Noise has a mean power of 1. They are rounded to 1,024ths, which hides how
 * they were computed. Takes over the samples, success or not. */
Status staged_spectrum(Phasor **spectrum, Series *series, const ZapList *zaps,
                       const Geometry *geometry, const StagedPlan *plan, const Caller *caller,
                       Error *err);

#endif
