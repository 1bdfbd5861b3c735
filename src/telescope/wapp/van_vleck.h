#ifndef PERIASTRON_TELESCOPE_WAPP_VAN_VLECK_H
#define PERIASTRON_TELESCOPE_WAPP_VAN_VLECK_H

/* What a correlator of 3 or 9 levels (n_levels) measures, given the true signal, and the way back.
 * Measured values are count / bias - 1, power is 1 at the optimum level, and a correlation runs
 * from -1 to 1. These are exact to about 1e-9 and take microseconds; docs/input-formats.md has the
 * formulas. */

/* Lag 0, between 0 and 1, for a positive power. */
double van_vleck_zero_lag(unsigned n_levels, double power);

/* Any other lag. */
double van_vleck_measured(unsigned n_levels, double power, double correlation);

/* The derivative of van_vleck_measured() by the correlation, which must be above -1 and below 1. */
double van_vleck_slope(unsigned n_levels, double power, double correlation);

/* Inverts van_vleck_zero_lag(). */
double van_vleck_power(unsigned n_levels, double zero_lag);

/* Inverts van_vleck_measured(). Values beyond lag 0's give -1 or 1. */
double van_vleck_correlation(unsigned n_levels, double power, double measured);

#endif
