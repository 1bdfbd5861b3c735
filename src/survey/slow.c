#include "survey/slow.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "dedisperse/series_batch.h"
#include "dedisperse/series_input.h"
#include "search/download.h"
#include "slow/merge.h"
#include "survey/engines.h"
#include "survey/interference.h"
#include "telescope/downsample.h"

#include <math.h>
#include <stdlib.h>

/* From one trial to the next, the delay across the band grows by this many of the finest bins. A
 * pulse that is one and a half bins wide then loses 3% on average. */
static const double STEP_BINS = 3;

/* Up to this spin, a source's harmonics are so dense that every other source's come near some. */
static const double DENSE_HZ = 20, OUTSHINING = 4, STRONG_HARMONICS = 64;

/* Of the host's limit, for the searches under way. */
enum { MEMORY_DIVISOR = 3 };

/* That dedispersion takes. The host downsamples further. */
enum { LARGEST_FACTOR = 256 };

struct SlowSurvey {
    DmPlan dms;
    size_t *trials; /* The survey's number for each of those. */
    TierPlan tiers;
    uint64_t n_samples; /* Of the longest series, as it comes to be searched. */
    double n_trials;
    SlowList *found; /* For each of the survey's results; later passes have none. */

    const Survey *survey;
    Series *series; /* Of a beam: those from `first` on. */
    size_t first;
    Caller affordable; /* A thread counts as a whole search, also where several share one. */
    unsigned n_threads_each;
};

/* No finer bins would show more. */
static double smearing_s(const SurveyPlan *plan, double dm)
{
    if (!plan->reader)
        return 0;
    const Observation *observation = reader_observation(plan->reader);
    return channel_smearing_s(observation, dm,
                              observation->channel_mhz[observation->n_channels / 4]);
}

static double count_tries(const SurveyPlan *plan, uint64_t n_samples, double sample_time_s,
                          double dm)
{
    const uint32_t factor = slow_search_factor(n_samples, sample_time_s, smearing_s(plan, dm));
    return slow_search_trials((uint32_t)(n_samples / factor), sample_time_s * factor,
                              plan->options->f0_hz);
}

/* All of a user's own series, since they need not be of one beam. */
static void choose_trials(SlowSurvey *self, const SurveyPlan *plan, double bin_s)
{
    const Observation *observation = plan->reader ? reader_observation(plan->reader) : NULL;
    const double sweep_s =
        observation ? dispersion_delay_s(1, observation->channel_mhz[observation->n_channels - 1],
                                         observation->channel_mhz[0])
                    : 0;
    double last_dm = 0;
    for (size_t trial = 0; trial < plan->n_trials; trial++) {
        const double step_s = STEP_BINS * fmax(bin_s, smearing_s(plan, last_dm) / 2);
        if (observation && trial > 0 && trial + 1 < plan->n_trials &&
            (plan->trials[trial + 1].dm - last_dm) * sweep_s <= step_s)
            continue;
        self->trials[self->dms.count] = trial;
        last_dm = self->dms.dms[self->dms.count++] = plan->trials[trial].dm;
    }
}

Status survey_plan_slow(Survey *survey, Error *err)
{
    SurveyPlan *plan = &survey->plan;
    const SurveyOptions *options = plan->options;
    Observation cleaned;
    TRY(observation_downsample(&cleaned,
                               plan->reader ? reader_observation(plan->reader) : &plan->observation,
                               MAX(options->cleaning.downsample, 1), err));
    const uint32_t factor =
        MIN(slow_search_factor(cleaned.n_samples, cleaned.sample_time_s, 0), LARGEST_FACTOR);
    const double bin_s = cleaned.sample_time_s * factor;
    const uint64_t n_bins = cleaned.n_samples / factor;
    if (plan->format == 1 || options->no_slow_search || count_tries(plan, n_bins, bin_s, 0) == 0)
        return survey_plan_note(plan, "Fast folding", format_text(err, "%s", "none"), false);
    SlowSurvey *self = survey->slow = allocate(1, sizeof *self, err);
    if (!self || !(self->dms.dms = allocate(plan->n_trials, sizeof(double), err)) ||
        !(self->trials = allocate(plan->n_trials, sizeof(size_t), err)))
        return STATUS_NO_MEMORY;
    choose_trials(self, plan, bin_s);
    self->n_samples = n_bins;
    if (plan->reader) {
        TRY(tier_plan_make_coarse(&self->tiers, &self->dms, &cleaned, factor, err));
        plan->tiers.lead = MAX(plan->tiers.lead, self->tiers.lead);
        plan->tiers.reach = MAX(plan->tiers.reach, self->tiers.reach);
    }
    for (size_t i = 0; i < self->dms.count; i++)
        self->n_trials += count_tries(plan, n_bins, bin_s, self->dms.dms[i]);
    return survey_plan_note(plan, "Fast folding",
                            format_text(err, "periods of %.3g to %.3g s, in %zu of the trials",
                                        1 / fmin(SLOW_HIGHEST_HZ, options->f0_hz),
                                        observation_duration_s(&cleaned) / SLOW_FEWEST_TURNS,
                                        self->dms.count),
                            false);
}

double survey_slow_tries(const Survey *survey)
{
    return survey->slow->n_trials;
}

const TierPlan *survey_slow_tiers(const Survey *survey)
{
    return &survey->slow->tiers;
}

static Status search_one(void *context, size_t task, unsigned worker, Error *err)
{
    const SlowSurvey *self = context;
    const SurveyPlan *plan = &self->survey->plan;
    const size_t number = self->first + task, trial = self->trials[number];
    ProgressSpan span;
    Caller own = caller_for_step(plan->caller, &span, (double)number / (double)self->dms.count, 0);
    own.n_threads = self->n_threads_each;
    if (worker > 0)
        own.progress = (Progress){0};
    Series *series = &self->series[task];
    if (!plan->reader) {
        Caller quiet = caller_with_at_most(plan->caller, 1);
        quiet.log = (Log){0};
        quiet.progress = (Progress){0};
        const SeriesChoice choice = {.reading = plan->reading, .cleaning = survey_cleaning(plan)};
        Observation facts;
        TRY(series_load(series, &facts, &plan->trials[trial].path, 1, &choice, &quiet, err));
    }
    slow_search_downsample(series, smearing_s(plan, self->dms.dms[number]));
    self->found[trial].count = 0;
    const Status status = slow_search(&self->found[trial], series, plan->options->f0_hz,
                                      self->n_trials, survey_zaps(self->survey), &own, err);
    free_large(series->samples);
    series->samples = NULL;
    return status;
}

static Status take_series(SlowSurvey *self, SeriesBatch *batch, size_t count, Error *err)
{
    for (size_t i = 0; i < count; i++) {
        SearchJob job = {0};
        series_batch_take(batch, self->first + i, &job);
        self->series[i] = job.series;
        if (!job.series.samples)
            TRY(download_samples(&self->series[i], job.kit->session, job.buffer, job.first_sample,
                                 err));
    }
    return series_batch_check(batch, err);
}

/* A few at a time come to the host. `batch` is NULL for the user's own series. */
static Status search_up_to(SlowSurvey *self, size_t end, SeriesBatch *batch, const Caller *workers,
                           Error *err)
{
    enum { SERIES_PER_THREAD = 8 };
    const size_t most = (size_t)SERIES_PER_THREAD * workers->n_threads;
    if (!(self->series = allocate(most, sizeof *self->series, err)))
        return STATUS_NO_MEMORY;
    Status status = STATUS_OK;
    while (self->first < end && status == STATUS_OK) {
        const size_t count = MIN(end - self->first, most);
        self->n_threads_each =
            MAX(self->affordable.n_threads / (unsigned)MIN(count, workers->n_threads), 1);
        status = batch ? take_series(self, batch, count, err) : STATUS_OK;
        if (status == STATUS_OK)
            status = parallel_try(workers, count, search_one, self, err);
        self->first += status == STATUS_OK ? count : 0;
    }
    for (size_t i = 0; i < most; i++)
        free_large(self->series[i].samples);
    free(self->series);
    return status;
}

/* Goes on where an earlier attempt has failed. */
static Status attempt_beam(void *context, Error *err)
{
    SlowSurvey *self = context;
    const Survey *survey = self->survey;
    const Caller *caller = survey->plan.caller;
    SeriesBatch batch = {survey->beam, &self->tiers, .caller = caller};
    Status status = STATUS_OK;
    while (self->first < self->dms.count && status == STATUS_OK) {
        ProgressSpan span;
        const Caller reporter =
            caller_for_step(caller, &span, (double)self->first / (double)self->dms.count, 0);
        status =
            series_batch_fill(&batch, self->first, self->dms.count, SLOW_STAGE, &reporter, err);
        if (status == STATUS_OK)
            status = search_up_to(self, batch.end_trial, &batch, &self->affordable, err);
    }
    series_batch_free(&batch);
    return status;
}

Status survey_search_slow(Survey *survey, Error *err)
{
    SlowSurvey *self = survey->slow;
    if (!self)
        return STATUS_OK;
    self->survey = survey;
    if (!(self->found = allocate(survey->n_results, sizeof(SlowList), err)))
        return STATUS_NO_MEMORY;
    const uint64_t share_bytes = survey_beam_options(survey).host_limit_bytes / MEMORY_DIVISOR;
    self->affordable = caller_with_at_most(survey->plan.caller,
                                           share_bytes / (self->n_samples * SLOW_BYTES_PER_SAMPLE));
    const Caller lanes = caller_with_at_most(survey->plan.caller, survey->n_lanes);
    TRY(survey->beam ? beam_attempt(survey->beam, attempt_beam, self, err)
                     : search_up_to(self, self->dms.count, NULL, &lanes, err));
    return slow_merge(&survey->sources, survey->results, self->found, survey->n_results,
                      self->n_trials, err);
}

static bool is_outshone(const SourceList *list, const Source *source)
{
    for (const Source *other = list->sources; other < list->sources + list->count; other++) {
        const double reach_hz = orbit_moves(&source->orbit)
                                    ? DENSE_HZ
                                    : fmax(DENSE_HZ, STRONG_HARMONICS * other->frequency_hz);
        if (other->significance >= SIGNIFICANT && other->frequency_hz < DENSE_HZ &&
            source->frequency_hz < reach_hz &&
            other->single_trial_significance > OUTSHINING * source->single_trial_significance)
            return true;
    }
    return false;
}

void survey_restrain_fold(FoldJob *job, const Survey *survey, const Source *source)
{
    /* A fit could settle on the brighter source's harmonics, and the spin is known well enough. */
    if (survey->plan.in_stages && is_outshone(&survey->sources, source))
        job->spin_turns = 0;
    if (source->slow_width_turns == 0)
        return;
    job->spin_turns = 0;
    job->dm_turns = fmin(job->dm_turns, 2 * source->slow_width_turns);
}

void survey_slow_free(Survey *survey)
{
    SlowSurvey *self = survey->slow;
    if (!self)
        return;
    for (size_t i = 0; self->found && i < self->dms.count; i++)
        free(self->found[self->trials[i]].pulsars);
    free(self->found);
    free(self->trials);
    free(self->dms.dms);
    tier_plan_free(&self->tiers);
    free(self);
    survey->slow = NULL;
}
