#include "dedisperse/tiers.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* The sample time, the rounding of the subbands' moves and that of an orbit's delay each widen a
 * pulse. At this share of the smearing they cost a pulse as wide as it 2% on average, and
 * one with no width of its own 6%. */
static const double LONGEST_SAMPLE_SHARE = 0.5;
enum { FEWEST_SAMPLES = 1 << 12, LARGEST_FACTOR = 256 };

/* In the upper part of the band, where the most is left to lose. It never falls as the DM rises. */
static double smearing_s(const Observation *observation, double dm)
{
    return channel_smearing_s(observation, fmax(dm, observation->channel_dm),
                              observation->channel_mhz[observation->n_channels / 4]);
}

static uint32_t factor_at(const Observation *observation, double dm)
{
    const double most =
        LONGEST_SAMPLE_SHARE * smearing_s(observation, dm) / observation->sample_time_s;
    uint32_t factor = 1;
    while (2 * factor <= most && factor < LARGEST_FACTOR &&
           observation->n_samples / 2 / factor >= FEWEST_SAMPLES)
        factor *= 2;
    return factor;
}

static Status add_tier(TierPlan *plan, DmPlan trials, const Observation *observation,
                       uint32_t factor, DedisperseMethod method, Error *err)
{
    Tier *tiers = grow_array(plan->tiers, &plan->capacity, plan->count + 1, sizeof *tiers, err);
    if (!tiers)
        return STATUS_NO_MEMORY;
    plan->tiers = tiers;
    Tier *tier = &tiers[plan->count++];
    *tier = (Tier){
        .first_trial = tier > tiers ? tier_end(tier - 1) : 0,
        .n_samples = observation->n_samples / factor,
        .sample_time_s = observation->sample_time_s * factor,
        /* A pulse smeared over a whole turn leaves nothing of the fundamental. */
        .highest_hz = factor > 1 ? 1 / smearing_s(observation, trials.dms[0]) : INFINITY,
    };
    TRY(subband_plan_make(&tier->subbands, trials, observation, factor, method == DEDISPERSE_DIRECT,
                          err));
    plan->lead = MAX(plan->lead, (size_t)-tier->subbands.earliest);
    plan->reach = MAX(plan->reach, (size_t)tier->subbands.latest);
    return STATUS_OK;
}

Status tier_plan_make(TierPlan *plan, const DmPlan *trials, const Observation *observation,
                      DedisperseMethod method, Error *err)
{
    *plan = (TierPlan){0};
    const bool downsamples = method == DEDISPERSE_DOWNSAMPLED;
    for (size_t first = 0, end; first < trials->count; first = end) {
        const uint32_t factor = downsamples ? factor_at(observation, trials->dms[first]) : 1;
        for (end = first + 1; end < trials->count; end++)
            if (downsamples && factor_at(observation, trials->dms[end]) != factor)
                break;
        TRY(add_tier(plan, (DmPlan){trials->dms + first, end - first}, observation, factor, method,
                     err));
    }
    return STATUS_OK;
}

Status tier_plan_make_batches(TierPlan *plan, const DmPlan *trials, const Observation *observation,
                              size_t batch_trials, Error *err)
{
    *plan = (TierPlan){0};
    for (size_t first = 0; first < trials->count; first += batch_trials)
        TRY(add_tier(plan, (DmPlan){trials->dms + first, MIN(batch_trials, trials->count - first)},
                     observation, 1, DEDISPERSE_SUBBANDS, err));
    return STATUS_OK;
}

Status tier_plan_make_coarse(TierPlan *plan, const DmPlan *trials, const Observation *observation,
                             uint32_t factor, Error *err)
{
    *plan = (TierPlan){0};
    return add_tier(plan, *trials, observation, factor, DEDISPERSE_DOWNSAMPLED, err);
}

const Tier *tier_of(const TierPlan *plan, size_t trial)
{
    const Tier *tier = plan->tiers;
    while (trial >= tier_end(tier))
        tier++;
    return tier;
}

void tier_plan_free(TierPlan *plan)
{
    for (size_t t = 0; t < plan->count; t++)
        subband_plan_free(&plan->tiers[t].subbands);
    free(plan->tiers);
    *plan = (TierPlan){0};
}
