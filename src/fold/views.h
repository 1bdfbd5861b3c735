#ifndef PERIASTRON_FOLD_VIEWS_H
#define PERIASTRON_FOLD_VIEWS_H

#include "fold/checks.h"

/* The numbers behind a folded candidate's plots. All are finite. */

enum { MAX_VIEW_ROWS = 64, MAX_CURVE_POINTS = 161 };

/* Rows of profiles, and their sum, in units of their own noise. Bin b is centred on phase
 * b / n_bins. Weak pulsars get fewer bins and rows, so that the eye can still follow them. */
typedef struct {
    float rows[MAX_VIEW_ROWS][FOLD_BINS];
    double profile[FOLD_BINS];
    uint32_t n_rows, n_bins;
} PhaseView;

typedef struct {
    double x[MAX_CURVE_POINTS], y[MAX_CURVE_POINTS];
    size_t count;
} Curve;

typedef struct {
    PhaseView by_time, by_time_without_orbit; /* The earliest row first. */
    PhaseView by_band;                        /* The lowest first; no rows for a series. */
    /* Signal-to-noise ratios: against DM (empty for a series), against the offset from the spin
     * frequency in Hz, and of the data up to a time in seconds. */
    Curve dm_curve, frequency_curve, growth_curve;
    FoldChecks checks;
} FoldViews;

/* `stack` is scratch memory. */
void fold_views_make(FoldViews *views, const FoldSpectra *spectra, const FoldFit *fit,
                     ProfileStack *stack);

#endif
