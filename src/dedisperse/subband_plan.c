#include "dedisperse/subband_plan.h"

#include "base/memory.h"
#include "clean/records.h"

#include <math.h>
#include <stdlib.h>

/* A group's outermost trials smear a subband by at most this share of its inherent smearing, or
 * of the series' sample time. */
#define SUBBAND_SMEARING 0.4
/* Storing a subband's sample and fetching it again costs about as much as this many additions. */
#define STORAGE_COST 24

size_t subband_first_channel(const SubbandPlan *plan, size_t subband)
{
    return subband * plan->n_channels / plan->n_subbands;
}

static double middle_dm(const SubbandPlan *plan, const TrialGroup *group)
{
    return plan->trials.dms[group->first_trial + group->n_trials / 2];
}

int64_t subband_channel_delay(const SubbandPlan *plan, const TrialGroup *group, size_t channel)
{
    return llround(middle_dm(plan, group) * plan->channel_delays[channel]);
}

int64_t subband_move(const SubbandPlan *plan, const TrialGroup *group, size_t trial, size_t subband)
{
    return llround((plan->trials.dms[trial] - middle_dm(plan, group)) *
                   plan->subband_delays[subband] / plan->factor);
}

void subband_shifts_fill(GroupShifts *shifts, const SubbandPlan *plan, size_t first_trial,
                         size_t end_trial)
{
    const TrialGroup *group = plan->groups;
    while (group->first_trial + group->n_trials <= first_trial)
        group++;
    end_trial = MIN(end_trial, group->first_trial + group->n_trials);
    *shifts = (GroupShifts){first_trial, end_trial - first_trial, .shifts = shifts->shifts};
    int32_t *next = shifts->shifts;
    for (size_t c = 0; c < plan->n_channels; c++)
        *next++ = (int32_t)subband_channel_delay(plan, group, c);
    for (size_t trial = first_trial; trial < end_trial; trial++) {
        for (size_t s = 0; s < plan->n_subbands; s++, next++) {
            *next = (int32_t)subband_move(plan, group, trial, s);
            shifts->least_move = MIN(shifts->least_move, *next);
            shifts->greatest_move = MAX(shifts->greatest_move, *next);
        }
    }
}

float subband_plan_scale(const SubbandPlan *plan)
{
    return 1 / (LEVELS_PER_SIGMA * sqrtf((float)(plan->n_channels * plan->factor)));
}

/* How far a trial's DM may lie from its group's, for groups from `dm` up. */
static double dm_reach(const SubbandPlan *plan, const Observation *observation, double dm)
{
    double reach = MAX_MOVE * plan->factor / plan->channel_delays[plan->n_channels - 1];
    for (size_t s = 0; s < plan->n_subbands; s++) {
        const size_t first = subband_first_channel(plan, s);
        const size_t last = subband_first_channel(plan, s + 1) - 1;
        const double inherent =
            inherent_smearing_s(observation, dm, observation->channel_mhz[(first + last) / 2]) /
            observation->sample_time_s;
        const double spread = plan->channel_delays[last] - plan->channel_delays[first];
        if (spread > 0)
            reach = fmin(reach, SUBBAND_SMEARING * fmax(inherent, plan->factor) / spread);
    }
    return reach;
}

static void form_groups(SubbandPlan *plan, const Observation *observation, size_t most_trials)
{
    const double *dms = plan->trials.dms;
    plan->n_groups = 0;
    for (size_t first = 0; first < plan->trials.count;) {
        const double reach = dm_reach(plan, observation, dms[first]);
        const size_t limit = MIN(most_trials, plan->trials.count - first);
        size_t count = 1;
        for (; count < limit; count++) {
            const double middle = dms[first + (count + 1) / 2];
            if (middle - dms[first] > reach || dms[first + count] - middle > reach)
                break;
        }
        plan->groups[plan->n_groups++] = (TrialGroup){first, count};
        first += count;
    }
}

static size_t cheapest_subband_count(SubbandPlan *plan, const Observation *observation)
{
    size_t best = 1, least_cost = SIZE_MAX;
    for (size_t n = 1; n <= MIN(plan->n_channels, MAX_SUBBANDS); n += MAX(n / 4, 1)) {
        plan->n_subbands = n;
        form_groups(plan, observation, MAX_GROUP_TRIALS);
        const size_t cost = plan->n_groups * (plan->n_channels * plan->factor + STORAGE_COST * n) +
                            plan->trials.count * n;
        if (cost < least_cost) {
            least_cost = cost;
            best = n;
        }
    }
    return best;
}

static void find_bounds(SubbandPlan *plan)
{
    for (size_t g = 0; g < plan->n_groups; g++) {
        /* The lowest channel and subband have the largest delays and moves. */
        const TrialGroup *group = &plan->groups[g];
        const size_t lowest = plan->n_subbands - 1;
        const size_t last_trial = group->first_trial + group->n_trials - 1;
        const int64_t delay = subband_channel_delay(plan, group, plan->n_channels - 1);
        const int64_t back = subband_move(plan, group, group->first_trial, lowest);
        const int64_t forth = subband_move(plan, group, last_trial, lowest);
        plan->earliest = MIN(plan->earliest, back * plan->factor);
        plan->latest = MAX(plan->latest, delay + forth * plan->factor);
        plan->widest_move = MAX(plan->widest_move, (size_t)MAX(-back, forth));
    }
}

Status subband_plan_make(SubbandPlan *plan, DmPlan trials, const Observation *observation,
                         uint32_t factor, bool direct, Error *err)
{
    *plan = (SubbandPlan){
        .trials = trials,
        .factor = factor,
        .n_channels = observation->n_channels,
        .groups = allocate(trials.count, sizeof *plan->groups, err),
        .channel_delays = allocate(observation->n_channels, sizeof(double), err),
        .subband_delays = allocate(MAX_SUBBANDS, sizeof(double), err),
    };
    if (!plan->groups || !plan->channel_delays || !plan->subband_delays) {
        subband_plan_free(plan);
        return STATUS_NO_MEMORY;
    }
    for (size_t c = 0; c < plan->n_channels; c++)
        plan->channel_delays[c] =
            dispersion_delay_s(1, observation->channel_mhz[c], observation->channel_mhz[0]) /
            observation->sample_time_s;
    plan->n_subbands = direct ? 1 : cheapest_subband_count(plan, observation);
    form_groups(plan, observation, direct ? 1 : MAX_GROUP_TRIALS);
    for (size_t s = 0; s < plan->n_subbands; s++) {
        const size_t first = subband_first_channel(plan, s);
        const size_t end = subband_first_channel(plan, s + 1);
        for (size_t c = first; c < end; c++)
            plan->subband_delays[s] += plan->channel_delays[c] / (double)(end - first);
    }
    find_bounds(plan);
    return STATUS_OK;
}

void subband_plan_free(SubbandPlan *plan)
{
    free(plan->groups);
    free(plan->channel_delays);
    free(plan->subband_delays);
    *plan = (SubbandPlan){0};
}
