#ifndef PERIASTRON_DEDISPERSE_SUBBAND_PLAN_H
#define PERIASTRON_DEDISPERSE_SUBBAND_PLAN_H

#include "dedisperse/dm_plan.h"

/* The subband method. Neighbouring trials form a group. Each subband, a run of channels, is added
 * up once for the group, with the delays of its middle trial; each trial then adds up the subbands,
 * each moved by a whole number of samples. Delays are in the observation's samples, and moves in
 * the series' own. */

enum { MAX_GROUP_TRIALS = 32, MAX_SUBBANDS = 256, MAX_MOVE = 1024 };

typedef struct {
    size_t first_trial, n_trials;
} TrialGroup;

typedef struct {
    DmPlan trials;   /* Not owned. */
    uint32_t factor; /* This many neighbouring sums of a subband make one: a power of two. */
    size_t n_channels, n_subbands, n_groups;
    TrialGroup *groups;
    double *channel_delays, *subband_delays; /* For a DM of 1. A subband's is its channels' mean. */
    int64_t earliest, latest;                /* Bounds on any channel's delay and move together. */
    size_t widest_move;                      /* A bound on a move's size. */
} SubbandPlan;

/* Picks the number of subbands that needs the fewest additions; or, with `direct`, makes each trial
 * its own group. The trials' DMs must outlive the plan. */
Status subband_plan_make(SubbandPlan *plan, DmPlan trials, const Observation *observation,
                         uint32_t factor, bool direct, Error *err);

/* Also takes subband = n_subbands. */
size_t subband_first_channel(const SubbandPlan *plan, size_t subband);

int64_t subband_channel_delay(const SubbandPlan *plan, const TrialGroup *group, size_t channel);
int64_t subband_move(const SubbandPlan *plan, const TrialGroup *group, size_t trial,
                     size_t subband);

/* All that for the trials from first_trial on, as far as end_trial or their group goes. */
typedef struct {
    size_t first_trial, n_trials;
    int32_t least_move, greatest_move;
    int32_t *shifts; /* The caller's: a delay for each channel, and then [trial][subband] moves. */
} GroupShifts;

static inline size_t most_shifts(size_t n_channels)
{
    return n_channels + MAX_GROUP_TRIALS * MIN(n_channels, MAX_SUBBANDS);
}

void subband_shifts_fill(GroupShifts *shifts, const SubbandPlan *plan, size_t first_trial,
                         size_t end_trial);

/* From a sum of levels to a sample whose noise has about unit variance. */
float subband_plan_scale(const SubbandPlan *plan);

/* Accepts a zeroed plan. */
void subband_plan_free(SubbandPlan *plan);

#endif
