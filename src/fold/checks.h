#ifndef PERIASTRON_FOLD_CHECKS_H
#define PERIASTRON_FOLD_CHECKS_H

#include "fold/refine.h"

/* What tells a pulsar from interference in a fold. See docs/interference.md. */
typedef struct {
    /* In chi-squared, of the best DM over DM 0. NAN for a series. */
    double dispersion_gain;
    /* How much of the signal lies in the strongest eighth of the band, and of the time: 0 if it is
     * spread evenly or there are too few pieces to tell, and 1 if that holds all. */
    double band_concentration, time_concentration;
    double quarter_band_concentration;
    double band_contrast; /* The strongest band's power over the median, noise included. */
    /* How far the profile falls below its mean, over how far it rises. Small for a pulse, and 1 for
     * a sine or a square wave. */
    double dip;
    double dm_pc_cm3, dm_error_pc_cm3; /* The best, and its 1 sigma. */
    /* The share of the fold's noise that is not other sources' or red noise, which all bands have.
     */
    double own_noise_share;
    double clean_snr; /* With each harmonic's own noise. */
} FoldChecks;

/* `stack` is scratch memory. */
FoldChecks fold_check(const FoldSpectra *spectra, const FoldFit *fit, ProfileStack *stack);

#endif
