#ifndef PERIASTRON_DEDISPERSE_DM_PLAN_H
#define PERIASTRON_DEDISPERSE_DM_PLAN_H

#include "base/status.h"
#include "telescope/observation.h"

#include <stddef.h>

/* Free electrons on the way delay a pulse, more so at low frequencies. Their column density is the
 * dispersion measure, DM, which is always in pc/cm^3 here. */

#define MAX_DM 100000.0
enum { MAX_DM_TRIALS = 100000 };

/* How much later a pulse arrives at frequency_mhz than at reference_mhz. The constant is the pulsar
 * timing convention, which published DMs follow. */
static inline double dispersion_delay_s(double dm, double frequency_mhz, double reference_mhz)
{
    return dm / 2.41e-4 *
           (1 / (frequency_mhz * frequency_mhz) - 1 / (reference_mhz * reference_mhz));
}

/* The smearing that no dedispersion undoes: the sample time and the delay within one channel at
 * frequency_mhz, added in quadrature. */
double inherent_smearing_s(const Observation *observation, double dm, double frequency_mhz);

typedef struct {
    double low, high;
    double step; /* 0: from the smearing. */
} DmRange;

/* Reads the value of --dm: DM, LOW:HIGH or LOW:HIGH:STEP. */
Status dm_range_parse(DmRange *range, const char *text, Error *err);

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
