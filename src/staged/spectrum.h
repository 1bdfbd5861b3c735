#ifndef PERIASTRON_STAGED_SPECTRUM_H
#define PERIASTRON_STAGED_SPECTRUM_H

#include "staged/plan.h"

/* The plan's n_bins amplitudes of a whitened series, in memory from allocate_large(). Noise has a
 * mean power of 1. They are rounded to 1,024ths, which hides how they were computed. */
Status staged_spectrum(Phasor **spectrum, const double *samples, const Geometry *geometry,
                       const StagedPlan *plan, const Caller *caller, Error *err);

#endif
