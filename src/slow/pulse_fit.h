#ifndef PERIASTRON_SLOW_PULSE_FIT_H
#define PERIASTRON_SLOW_PULSE_FIT_H

#include "slow/ffa.h"
#include "slow/white_series.h"

/* Measuring a screen's peak with the filter that is matched to Gaussian pulses in the series' own
 * noise, however red that was. */

/* Climbs to the best period, phase and width nearby, and on to any fraction or multiple of the
 * period that does better. A fraction may lie outside the range. */
void pulse_fit(PulseGuess *pulse, const WhiteSeries *white, const FfaRange *range);

/* Its S/N with no harmonic counted for much more than the others bear out. That leaves little of
 * lines which only happen to fall on its harmonics. */
double pulse_snr_without_lines(const PulseGuess *pulse, const WhiteSeries *white);

/* How many harmonics the filter takes. */
size_t pulse_harmonic_count(const PulseGuess *pulse);

/* Takes all that repeats with this period out of the samples, and leaves the spectrum stale. */
Status pulse_subtract(const PulseGuess *pulse, WhiteSeries *white, Error *err);

#endif
