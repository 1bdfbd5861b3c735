#ifndef PERIASTRON_DEDISPERSE_TIERS_H
#define PERIASTRON_DEDISPERSE_TIERS_H

#include "dedisperse/subband_plan.h"

/* The smearing within a channel grows with the DM, and no finer sampling brings back what it has
 * wiped out. A tier is a range of trials that share one sample time. */
typedef struct {
    size_t first_trial;
    SubbandPlan subbands;
    uint64_t n_samples;
    double sample_time_s;
    double highest_hz; /* Faster spins are smeared away. Infinite without downsampling. */
} Tier;

typedef struct {
    Tier *tiers;
    size_t count, capacity;
    size_t lead, reach; /* How many samples before and after its own any sum takes in. */
} TierPlan;

typedef enum {
    DEDISPERSE_SUBBANDS,    /* Neighbouring trials share sums of neighbouring channels. */
    DEDISPERSE_DOWNSAMPLED, /* The same, in more than one tier where the smearing allows. */
    DEDISPERSE_DIRECT,      /* Channel by channel for each trial: the yardstick. */
} DedisperseMethod;

/* The trials must outlive the plan, which is to be freed even after a failure. */
Status tier_plan_make(TierPlan *plan, const DmPlan *trials, const Observation *observation,
                      DedisperseMethod method, Error *err);

/* Likewise with DEDISPERSE_SUBBANDS, but with subbands of its own for every batch_trials trials. */
Status tier_plan_make_batches(TierPlan *plan, const DmPlan *trials, const Observation *observation,
                              size_t batch_trials, Error *err);

/* Likewise as one tier that is downsampled by `factor`, a power of two up to 256. */
Status tier_plan_make_coarse(TierPlan *plan, const DmPlan *trials, const Observation *observation,
                             uint32_t factor, Error *err);

const Tier *tier_of(const TierPlan *plan, size_t trial);

static inline size_t tier_end(const Tier *tier)
{
    return tier->first_trial + tier->subbands.trials.count;
}

/* Accepts a zeroed plan. */
void tier_plan_free(TierPlan *plan);

#endif
