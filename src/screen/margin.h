#ifndef PERIASTRON_SCREEN_MARGIN_H
#define PERIASTRON_SCREEN_MARGIN_H

#include "screen/engine.h"

/* How far an engine's sums may be from the true ones. docs/exactness.md has the argument. */

/* The root of a sum of h powers is off by at most sqrt(h) * absolute + root * relative. */
typedef struct {
    double absolute, relative;
} Margin;

/* For spectra whose mean power is 1 and whose largest is at most peak_power. */
Margin margin_for(Precision precision, double peak_power);

/* The least and the most that a true sum can be, given a screened one. The least is also the
 * least that a screened sum can be, given a true one. */
double margin_low(Margin margin, double sum, uint32_t level);
double margin_high(Margin margin, double sum, uint32_t level);

#endif
