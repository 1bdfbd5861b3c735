#ifndef PERIASTRON_STAGED_CIRCLE_FIT_H
#define PERIASTRON_STAGED_CIRCLE_FIT_H

#include "model/delay.h"
#include "staged/verdict.h"

/* A spin and a circular orbit, as the resampler takes them, that follow the track. Of the many that
 * fit a short arc, it takes one that is slow, so that the spin stays near the frequency seen. */
void fit_circle(double *spin_hz, Template *orbit, const Verdict *verdict, double series_s);

#endif
