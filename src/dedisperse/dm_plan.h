#ifndef PERIASTRON_DEDISPERSE_DM_PLAN_H
#define PERIASTRON_DEDISPERSE_DM_PLAN_H

#include "base/status.h"
#include "model/dispersion.h"
#include "telescope/observation.h"

#include <stddef.h>

enum { MAX_DM_TRIALS = 100000 };
/* Files name their DM to at most six decimals. */
#define MIN_DM_STEP 1e-5

/* The delay across one channel at frequency_mhz, less what the telescope has removed. */
double channel_smearing_s(const Observation *observation, double dm, double frequency_mhz);

/* The smearing that no dedispersion undoes: the sample time and the delay within one channel at
 * frequency_mhz, added in quadrature. */
double inherent_smearing_s(const Observation *observation, double dm, double frequency_mhz);

typedef struct {
    double low, high;
    double step; /* 0: from the smearing. */
} DmRange;

/* At least one trial, in rising order. An array released with free(). */
typedef struct {
    double *dms;
    size_t count;
} DmPlan;

/* Starts at range->low. Steps from the smearing end at range->high, and a pulse midway between two
 * is at most a quarter wider than its inherent smearing. `observation` is the one before
 * downsampling. A series, and a DM whose delay outlasts the observation, are STATUS_BAD_VALUE. */
Status dm_plan_make(DmPlan *plan, const DmRange *range, const Observation *observation,
                    uint32_t downsample, Error *err);

#endif
