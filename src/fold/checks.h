#ifndef PERIASTRON_FOLD_CHECKS_H
#define PERIASTRON_FOLD_CHECKS_H

#include "fold/refine.h"

/* What tells a pulsar from interference in a fold. See docs/interference.md. */
typedef struct {
    /* In chi-squared, of the fitted DM over DM 0. NAN for a series. */
    double dispersion_gain;
    /* How much of the signal lies in the strongest eighth of the band, and of the time: 0 if it is
     * spread evenly or there are too few pieces to tell, and 1 if that holds all. */
    double band_concentration, time_concentration;
} FoldChecks;

/* `stack` is scratch memory. */
FoldChecks fold_check(const FoldSpectra *spectra, const FoldFit *fit, ProfileStack *stack);

#endif
