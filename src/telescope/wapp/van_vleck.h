#ifndef PERIASTRON_TELESCOPE_WAPP_VAN_VLECK_H
#define PERIASTRON_TELESCOPE_WAPP_VAN_VLECK_H

#include "base/status.h"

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

/* The van Vleck correction for one dump, in a form that suits vector registers. Let u be a measured
 * lag over lag 0, and s = CURVE_PIECES u^2. The corrected lag, which is the power times the true
 * correlation, is u times a cubic in the fraction of s, and the whole part of s picks the cubic. */
enum { CURVE_PIECES = 8, CURVE_TERMS = 4 };

typedef struct {
    float term[CURVE_TERMS][CURVE_PIECES]; /* The constant term first. */
    float power;
} VanVleckCurve;

typedef struct VanVleckTable VanVleckTable;

/* Its rows are computed when first needed. NULL if memory runs out; released with free(). */
VanVleckTable *van_vleck_table_make(unsigned n_levels, Error *err);

/* Any thread may call it. Returns false if zero_lag is not between 0.002 and 0.998: the input was
 * dead or saturated. */
bool van_vleck_curve(VanVleckCurve *curve, VanVleckTable *table, double zero_lag);

#endif
