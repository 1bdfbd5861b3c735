#ifndef PERIASTRON_TELESCOPE_WAPP_VAN_VLECK_TABLE_H
#define PERIASTRON_TELESCOPE_WAPP_VAN_VLECK_TABLE_H

#include "base/status.h"

#include <stdbool.h>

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
