#include "dedisperse/dm_plan.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Half a step smears by this share of the inherent smearing: sqrt(1 + 0.75^2) is 1.25. */
#define HALF_STEP_SMEARING 0.75

double channel_smearing_s(const Observation *observation, double dm, double frequency_mhz)
{
    /* A header may name a DM that was never removed, so the smearing is not taken to be more for
     * it. */
    dm = fmin(dm, fabs(dm - observation->channel_dm));
    /* The derivative of the delay, which stays finite for a channel that reaches down to 0 Hz. */
    return 2 * dispersion_delay_s(dm, frequency_mhz, INFINITY) * observation->channel_width_mhz /
           frequency_mhz;
}

double inherent_smearing_s(const Observation *observation, double dm, double frequency_mhz)
{
    return hypot(observation->sample_time_s, channel_smearing_s(observation, dm, frequency_mhz));
}

static double sweep_s(const Observation *observation, double dm)
{
    return dispersion_delay_s(dm, observation->channel_mhz[observation->n_channels - 1],
                              observation->channel_mhz[0]);
}

/* Rounded down to two digits, so that the DMs are easy to read and to type. */
static double smearing_step(const Observation *observation, double dm)
{
    const double centre_mhz = observation->channel_mhz[observation->n_channels / 2];
    const double step = 2 * HALF_STEP_SMEARING * inherent_smearing_s(observation, dm, centre_mhz) /
                        sweep_s(observation, 1);
    const double bounded = fmin(fmax(step, MIN_DM_STEP), MAX_DM);
    const double unit = fmax(pow(10, floor(log10(bounded)) - 1), MIN_DM_STEP);
    return fmax(floor(bounded / unit), 1) * unit;
}

/* Counts the trials, up to one past the limit, and stores them if `dms` is not NULL. */
static size_t list_trials(double *dms, const DmRange *range, const Observation *observation)
{
    const double slack = MIN_DM_STEP / 100;
    size_t count = 0;
    for (double dm = range->low; count <= MAX_DM_TRIALS;) {
        if (dms)
            dms[count] = dm;
        count++;
        double next = range->low + (double)count * range->step;
        if (range->step == 0) {
            next = dm + smearing_step(observation, dm);
            if (next > range->high - MIN_DM_STEP / 2 && dm < range->high - MIN_DM_STEP / 2)
                next = range->high;
        }
        if (next > range->high + slack)
            break;
        dm = round(next * 1e8) / 1e8;
    }
    return count;
}

static Status check_range(const DmRange *range, const Observation *observation, Error *err)
{
    if (observation->is_series)
        return fail(err, STATUS_BAD_VALUE,
                    "the input is a time series at DM %g, and has no channels to dedisperse",
                    observation->dm);
    const double duration_s = (double)observation->n_samples * observation->sample_time_s;
    const double delay_s = sweep_s(observation, range->high);
    if (!(delay_s <= duration_s))
        return fail(err, STATUS_BAD_VALUE,
                    "--dm: at DM %g a pulse takes %.4g s to cross the band, and the observation "
                    "lasts only %.4g s. The highest DM that fits is %.10g",
                    range->high, delay_s, duration_s,
                    floor(100 * duration_s / sweep_s(observation, 1)) / 100);
    return STATUS_OK;
}

Status dm_plan_make(DmPlan *plan, const DmRange *range, const Observation *observation,
                    uint32_t downsample, Error *err)
{
    *plan = (DmPlan){0};
    TRY(check_range(range, observation, err));
    Observation coarse = *observation;
    coarse.sample_time_s *= MAX(downsample, 1);
    const size_t count = list_trials(NULL, range, &coarse);
    if (count > MAX_DM_TRIALS)
        return fail(err, STATUS_BAD_VALUE,
                    "--dm: more than %d trials; narrow the range, widen the step or downsample",
                    MAX_DM_TRIALS);
    plan->dms = allocate(count, sizeof *plan->dms, err);
    if (!plan->dms)
        return STATUS_NO_MEMORY;
    plan->count = list_trials(plan->dms, range, &coarse);
    return STATUS_OK;
}
