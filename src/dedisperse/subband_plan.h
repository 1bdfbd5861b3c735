#ifndef PERIASTRON_DEDISPERSE_SUBBAND_PLAN_H
#define PERIASTRON_DEDISPERSE_SUBBAND_PLAN_H

#include "dedisperse/dm_plan.h"

/* The subband method. Neighbouring trials form a group. Each subband, a run of channels, is added
 * up once for the group, with the delays of its middle trial; each trial then adds up the subbands,
 * each moved by a whole number of samples. Delays and moves are in samples. */

typedef struct {
    size_t first_trial, n_trials;
} TrialGroup;

typedef struct {
    const DmPlan *trials;
    size_t n_channels, n_subbands, n_groups;
    TrialGroup *groups;
    double *channel_delays, *subband_delays; /* For a DM of 1. A subband's is its channels' mean. */
    int64_t earliest, latest;                /* Bounds on any channel's delay plus its move. */
    size_t widest_move;                      /* A bound on a move's size. */
} SubbandPlan;

/* Picks the number of subbands that needs the fewest additions; or, with `direct`, makes each trial
 * its own group. `trials` must outlive the plan. */
Status subband_plan_make(SubbandPlan *plan, const DmPlan *trials, const Observation *observation,
                         bool direct, Error *err);

/* Also takes subband = n_subbands. */
size_t subband_first_channel(const SubbandPlan *plan, size_t subband);

int64_t subband_channel_delay(const SubbandPlan *plan, const TrialGroup *group, size_t channel);
int64_t subband_move(const SubbandPlan *plan, const TrialGroup *group, size_t trial,
                     size_t subband);

/* Accepts a zeroed plan. */
void subband_plan_free(SubbandPlan *plan);

#endif
