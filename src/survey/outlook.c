#include "survey/outlook.h"

#include "dedisperse/series_batch.h"
#include "survey/slow.h"

#include <math.h>
#include <stdio.h>

/* Nanoseconds, as measured on one core with AVX2, and on an H100. */
typedef struct {
    double clean, subband_sum, trial_sum; /* For each value that goes in. */
    double whiten, screen;                /* For each sample, and each padded one. */
    double trial;                         /* Whatever its length. */
    double fold;                          /* For each value of the beam, all folds together. */
    double transform; /* For each FFT of a search in stages, with its share of the refinement. */
} Pace;

static const Pace CORE_PACE = {2.0, 0.12, 0.07, 14, 1.5, 1e6, 4, 20};
static const Pace DEVICE_PACE = {0.2, 0.0012, 0.0004, 0.15, 0.0045, 1e6, 0.08, 0.2};
const Device MEASURED_GPU = {.is_gpu = true, .n_compute_units = 132, .clock_mhz = 1980};
/* The rest is the host's and the bus's, and takes much the same time with any device. */
static const double DEVICE_SHARE_OF_CLEANING = 0.05;

/* On one of the host's cores, whatever the device. */
static const double SLOW_TRY_NS = 0.1, FITTING_FOLDS_NS = 6e8, JUDGING_NS = 4e7;
static const double START_S = 1;

static double units_times_mhz(const Device *device)
{
    return fmax((double)device->n_compute_units * device->clock_mhz, 1000);
}

static double core_scale(const Caller *caller)
{
    return (caller->vectors == VECTORS_PLAIN ? 2.5 : 1) / pow(caller->n_threads, 0.85);
}

static Pace pace_of(const Device *device, const Caller *caller)
{
    const bool is_gpu = device && device->is_gpu;
    const double scale =
        is_gpu ? units_times_mhz(&MEASURED_GPU) / units_times_mhz(device) : core_scale(caller);
    const Pace usual = is_gpu ? DEVICE_PACE : CORE_PACE;
    return (Pace){usual.clean * (is_gpu ? 1 + DEVICE_SHARE_OF_CLEANING * (scale - 1) : scale),
                  usual.subband_sum * scale,
                  usual.trial_sum * scale,
                  usual.whiten * scale,
                  usual.screen * scale,
                  usual.trial,
                  usual.fold * scale,
                  usual.transform * scale};
}

/* Of the longest series, or of each channel, after the user's downsampling. */
static double count_samples(const SurveyPlan *plan)
{
    return ceil((double)plan->observation.n_samples / MAX(plan->options->cleaning.downsample, 1));
}

static double count_values(const SurveyPlan *plan)
{
    return count_samples(plan) * plan->observation.n_channels;
}

/* For one of the tier's trials. */
static double dedispersion_ns(const SurveyPlan *plan, const Tier *tier, const Pace *pace)
{
    const SubbandPlan *subbands = &tier->subbands;
    const double groups_per_trial = (double)subbands->n_groups / (double)subbands->trials.count;
    return pace->subband_sum * count_values(plan) * groups_per_trial +
           pace->trial_sum * (double)tier->n_samples * (double)subbands->n_subbands;
}

static double trial_ns(const Survey *survey, size_t trial, const Pace *pace, unsigned n_threads,
                       bool is_in_device_lanes)
{
    const SurveyPlan *plan = &survey->plan;
    const Tier *tier = plan->reader ? tier_of(&plan->tiers, trial) : NULL;
    const double n_samples = tier ? (double)tier->n_samples : count_samples(plan);
    const double making_ns = tier ? dedispersion_ns(plan, tier, pace) : 0;
    if (plan->in_stages) {
        /* The host whitens and judges, whatever the device. In lanes it does so meanwhile. */
        const double climbing_ns = pace->transform * survey->stages.work;
        const double host_ns = CORE_PACE.whiten * n_samples + JUDGING_NS;
        return making_ns + (is_in_device_lanes
                                ? hypot(climbing_ns, host_ns / pow(survey->n_lanes, 0.85))
                                : climbing_ns + host_ns / pow(n_threads, 0.6));
    }
    const double sample_time_s =
        tier ? tier->sample_time_s
             : plan->observation.sample_time_s * MAX(plan->options->cleaning.downsample, 1);
    const SearchSettings settings =
        survey_search_settings(plan, trial, (uint32_t)n_samples, sample_time_s);
    return making_ns + pace->trial + pace->whiten * n_samples +
           pace->screen * settings.padded_length * (double)survey->bank.count;
}

double survey_trial_weight(const Survey *survey, size_t trial)
{
    return trial_ns(survey, trial, &CORE_PACE, 1, false);
}

/* After the first. */
static size_t count_searching_sweeps(const SurveyPlan *plan, const bool *is_done, BeamPlace place)
{
    size_t count = 0;
    for (size_t trial = 0; plan->reader && !place.is_read_once && trial < plan->n_trials;) {
        count += !is_done[trial];
        trial =
            is_done[trial] ? trial + 1 : series_batch_end(&plan->tiers, trial, place, plan->caller);
    }
    return MAX(count, 1) - 1;
}

/* Two are for the folds. */
static size_t count_finishing_sweeps(const Survey *survey, BeamPlace place)
{
    const SurveyPlan *plan = &survey->plan;
    if (!plan->reader || place.is_read_once || plan->options->share.count > 0)
        return 0;
    return survey->slow ? 3 : 2;
}

static double finishing_ns(const Survey *survey, const Pace *pace)
{
    const SurveyPlan *plan = &survey->plan;
    if (plan->options->share.count > 0)
        return 0;
    double total_ns = pace->fold * count_values(plan) + FITTING_FOLDS_NS * core_scale(plan->caller);
    if (!survey->slow)
        return total_ns;
    const TierPlan *tiers = survey_slow_tiers(survey);
    for (size_t i = 0; i < tiers->count; i++)
        total_ns += (double)tiers->tiers[i].subbands.trials.count *
                    dedispersion_ns(plan, &tiers->tiers[i], pace);
    return total_ns + SLOW_TRY_NS * core_scale(plan->caller) * survey_slow_tries(survey);
}

SurveyOutlook survey_outlook(const Survey *survey, const bool *is_done, BeamPlace place,
                             const Device *device)
{
    const SurveyPlan *plan = &survey->plan;
    const Pace pace = pace_of(device, plan->caller);
    const double sweep_ns =
        pace.clean * (double)plan->observation.n_samples * plan->observation.n_channels;
    double searching_ns = sweep_ns * (double)count_searching_sweeps(plan, is_done, place);
    for (size_t trial = 0; trial < plan->n_trials; trial++)
        searching_ns += is_done[trial] ? 0
                                       : trial_ns(survey, trial, &pace, plan->caller->n_threads,
                                                  device && device->is_gpu && survey->n_lanes > 1);
    const double rereading_ns = sweep_ns * (double)count_finishing_sweeps(survey, place);
    return (SurveyOutlook){START_S + 1e-9 * sweep_ns, 1e-9 * searching_ns,
                           1e-9 * (finishing_ns(survey, &pace) + rereading_ns)};
}

static void log_tier(const Survey *survey, const Tier *tier)
{
    const DmPlan *dms = &tier->subbands.trials;
    const double highest_hz =
        fmin(fmin(survey->plan.options->f0_hz, tier->highest_hz), 0.5 / tier->sample_time_s);
    log_line(survey->plan.caller, LOG_INFO,
             "Plan: DM %g to %g: %zu trial%s of %.6g us samples, from %zu subband%s; spins up to "
             "%.4g Hz",
             dms->dms[0], dms->dms[dms->count - 1], dms->count, dms->count == 1 ? "" : "s",
             1e6 * tier->sample_time_s, tier->subbands.n_subbands,
             tier->subbands.n_subbands == 1 ? "" : "s", highest_hz);
}

static void log_beam(const Survey *survey, const bool *is_done, BeamPlace place)
{
    const SurveyPlan *plan = &survey->plan;
    for (size_t i = 0; i < plan->tiers.count; i++)
        log_tier(survey, &plan->tiers.tiers[i]);
    char how[64] = "whole, and read once";
    if (place.is_read_once && !place.is_whole)
        snprintf(how, sizeof how, "whole as raw spectra, and read once");
    else if (!place.is_whole)
        snprintf(
            how, sizeof how, "in %.0f parts, and read about %zu times",
            ceil((double)beam_observation(survey->beam)->n_samples / (double)place.longest_part),
            1 + count_searching_sweeps(plan, is_done, place) +
                count_finishing_sweeps(survey, place));
    log_line(plan->caller, LOG_INFO, "Plan: the channels are held %s, in %.0f MiB of %s memory",
             how, ceil((double)place.bytes / (1 << 20)), place.session ? "device" : "host");
}

void survey_log_outlook(const Survey *survey, const bool *is_done, const Session *session)
{
    const SurveyPlan *plan = &survey->plan;
    const BeamPlace place = survey->beam ? beam_place(survey->beam) : (BeamPlace){0};
    if (survey->beam)
        log_beam(survey, is_done, place);
    const SurveyOutlook outlook =
        survey_outlook(survey, is_done, place, session ? session->device : NULL);
    const double total_s = outlook.reading_s + outlook.searching_s + outlook.finishing_s;
    const double unit_s = total_s < 120 ? 1 : total_s < 7200 ? 60 : 3600;
    log_line(plan->caller, LOG_INFO, "Plan: estimated time %.0f %s on %s", total_s / unit_s,
             unit_s == 1    ? "s"
             : unit_s == 60 ? "min"
                            : "h",
             session ? session->device->name : "the CPU");
}
