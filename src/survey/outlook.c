#include "survey/outlook.h"

#include "dedisperse/series_batch.h"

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

static const Pace CORE_PACE = {2.0, 0.12, 0.07, 14, 1.5, 2e5, 4, 20};
static const Pace DEVICE_PACE = {0.2, 0.0012, 0.0004, 0.15, 0.0045, 1e6, 0.08, 0.2};
static const double DEVICE_UNITS_TIMES_MHZ = 132 * 1980.0;
/* The rest is the host's and the bus's, and takes much the same time with any device. */
static const double DEVICE_SHARE_OF_CLEANING = 0.05;

static Pace pace_of(const Session *session, const Caller *caller)
{
    const Device *device = session && session->device->is_gpu ? session->device : NULL;
    const double scale =
        device ? DEVICE_UNITS_TIMES_MHZ /
                     fmax((double)device->n_compute_units * device->clock_mhz, 1000)
               : (caller->vectors == VECTORS_PLAIN ? 2.5 : 1) / pow(caller->n_threads, 0.85);
    const Pace usual = device ? DEVICE_PACE : CORE_PACE;
    return (Pace){usual.clean * (device ? 1 + DEVICE_SHARE_OF_CLEANING * (scale - 1) : scale),
                  usual.subband_sum * scale,
                  usual.trial_sum * scale,
                  usual.whiten * scale,
                  usual.screen * scale,
                  usual.trial,
                  usual.fold * scale,
                  usual.transform * scale};
}

static double search_ns(const Survey *survey, size_t trial, double n_samples, double sample_time_s,
                        const Pace *pace)
{
    /* The host whitens, transforms again and judges, whatever the device. */
    if (survey->plan.in_stages)
        return pace->transform * survey->stages.work +
               (2 * CORE_PACE.whiten * n_samples + 1e8) / pow(survey->plan.caller->n_threads, 0.6);
    const SearchSettings settings =
        survey_search_settings(&survey->plan, trial, (uint32_t)n_samples, sample_time_s);
    return pace->trial + pace->whiten * n_samples +
           pace->screen * settings.padded_length * (double)survey->bank.count;
}

static double count_wanted(const bool *is_done, size_t first, size_t end)
{
    double count = 0;
    for (size_t trial = first; trial < end; trial++)
        count += !is_done[trial];
    return count;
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

/* Two are for the folds. */
static size_t count_sweeps(const Survey *survey, const bool *is_done)
{
    const SurveyPlan *plan = &survey->plan;
    size_t count = 2;
    for (size_t trial = 0; trial < plan->n_trials;) {
        count += !is_done[trial];
        trial = is_done[trial]
                    ? trial + 1
                    : series_batch_end(&plan->tiers, trial, beam_place(survey->beam), plan->caller);
    }
    return count;
}

static double beam_ns(const Survey *survey, const bool *is_done, const Pace *pace)
{
    const SurveyPlan *plan = &survey->plan;
    const Observation *observation = beam_observation(survey->beam);
    const BeamPlace place = beam_place(survey->beam);
    const double n_values = (double)observation->n_samples * observation->n_channels;
    double total_ns = pace->fold * n_values;
    const double n_sweeps =
        place.is_read_once ? 1 : (double)count_sweeps(survey, is_done) + (survey->slow != NULL);
    for (const Tier *tier = plan->tiers.tiers; tier < plan->tiers.tiers + plan->tiers.count;
         tier++) {
        log_tier(survey, tier);
        const SubbandPlan *subbands = &tier->subbands;
        const double n_wanted = count_wanted(is_done, tier->first_trial, tier_end(tier));
        const double n_samples = (double)tier->n_samples;
        const double groups_per_trial = (double)subbands->n_groups / (double)subbands->trials.count;
        total_ns +=
            n_wanted * (pace->subband_sum * n_values * groups_per_trial +
                        pace->trial_sum * n_samples * (double)subbands->n_subbands +
                        search_ns(survey, tier->first_trial, n_samples, tier->sample_time_s, pace));
    }
    char how[64] = "whole, and read once";
    if (place.is_read_once && !place.is_whole)
        snprintf(how, sizeof how, "whole as raw spectra, and read once");
    else if (!place.is_whole)
        snprintf(how, sizeof how, "in %.0f parts, and read about %.0f times",
                 ceil((double)observation->n_samples / (double)place.longest_part), n_sweeps);
    log_line(plan->caller, LOG_INFO, "Plan: the channels are held %s, in %.0f MiB of %s memory",
             how, ceil((double)place.bytes / (1 << 20)), place.session ? "device" : "host");
    return total_ns + pace->clean * n_values * n_sweeps;
}

void survey_log_outlook(const Survey *survey, const bool *is_done, const Session *session)
{
    const SurveyPlan *plan = &survey->plan;
    const Pace pace = pace_of(session, plan->caller);
    const double factor = MAX(plan->options->cleaning.downsample, 1);
    const double total_ns =
        survey->beam ? beam_ns(survey, is_done, &pace)
                     : count_wanted(is_done, 0, plan->n_trials) *
                           search_ns(survey, 0, ceil((double)plan->observation.n_samples / factor),
                                     plan->observation.sample_time_s * factor, &pace);
    const double total_s = 1 + 1e-9 * total_ns;
    const double unit_s = total_s < 120 ? 1 : total_s < 7200 ? 60 : 3600;
    log_line(plan->caller, LOG_INFO, "Plan: estimated time %.0f %s on %s", total_s / unit_s,
             unit_s == 1    ? "s"
             : unit_s == 60 ? "min"
                            : "h",
             session ? session->device->name : "the CPU");
}
