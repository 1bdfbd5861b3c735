#include "survey/search.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "dedisperse/series_batch.h"
#include "dedisperse/series_input.h"
#include "os/clock.h"
#include "survey/interference.h"
#include "survey/outlook.h"
#include "survey/results.h"
#include "telescope/digest.h"

#include <stdatomic.h>
#include <stdlib.h>

static const double CHECKPOINT_PERIOD_S = 20, KEEPING_PERIOD_S = 0.25;
static const char STAGE[] = "Searching";

typedef struct {
    Survey *survey;
    const SearchPass *pass;
    bool *is_done; /* Its result is in the folder, or the pass leaves it out. */
    size_t n_left_out;
    atomic_size_t n_searched;
    SeriesBatch batch;
    size_t first_trial; /* Of those under way. */
    double checkpoint_time_s;
    /* Short searches on the CPU run side by side, each on one thread and with no checkpoint. */
    Searcher **lanes;
    Caller lane_caller;
    /* Of the search itself, which has already tried all that can be tried. */
    Status failure;
} Searching;

static double fraction_done(const Searching *self, double share_of_trial)
{
    return ((double)(self->n_searched - self->n_left_out) + share_of_trial) /
           (double)(self->survey->plan.n_trials - self->n_left_out);
}

static Status report(const Searching *self, double share_of_trial, Error *err)
{
    return report_progress(self->survey->plan.caller, STAGE, fraction_done(self, share_of_trial),
                           err);
}

static bool keep_going(void *context, const SearchProgress *search)
{
    Error ignored;
    return report(context, search->fraction_done, &ignored) == STATUS_OK;
}

static bool checkpoint_due(void *context)
{
    return clock_monotonic_s() >=
           ((const Searching *)context)->checkpoint_time_s + CHECKPOINT_PERIOD_S;
}

static void checkpoint_done(void *context)
{
    ((Searching *)context)->checkpoint_time_s = clock_monotonic_s();
}

static Status make_job(SearchJob *job, Searching *self, size_t trial, const Caller *caller,
                       Error *err)
{
    const SurveyPlan *plan = &self->survey->plan;
    *job = (SearchJob){.zaps = self->pass->zaps,
                       .stages = plan->in_stages ? &plan->options->stages : NULL};
    Observation facts;
    if (plan->reader) {
        series_batch_take(&self->batch, trial, job);
        facts = *beam_observation(self->survey->beam);
        const uint64_t identity[] = {plan->input_digest, trial};
        job->checksum = (uint32_t)digest_bytes(0, identity, sizeof identity) | 1;
    } else {
        const SeriesChoice choice = {.reading = plan->reading, .cleaning = survey_cleaning(plan)};
        TRY(series_load(&job->series, &facts, &plan->trials[trial].path, 1, &choice, caller, err));
    }
    job->settings =
        survey_search_settings(plan, trial, job->series.n_samples, job->series.sample_time_s);
    const Status status = survey_result_begin(self->survey, trial, job, &facts, err);
    if (status != STATUS_OK)
        free_large(job->series.samples);
    return status;
}

static Status search_in_lane(void *context, size_t task, unsigned worker, Error *err)
{
    Searching *self = context;
    const Survey *survey = self->survey;
    const size_t trial = self->first_trial + task;
    if (self->is_done[trial])
        return STATUS_OK;
    if (worker == 0)
        TRY(report(self, 0, err));
    if (!self->lanes[worker]) {
        static const EngineOptions on_cpu = {.engine = ENGINE_CPU};
        Caller caller = self->lane_caller;
        if (worker > 0) /* One lane says all there is to say of the engine. */
            caller.log = (Log){0};
        TRY(searcher_open(&self->lanes[worker], &on_cpu, &caller, err));
    }
    SearchJob job;
    TRY(make_job(&job, self, trial, &self->lane_caller, err));
    TRY(searcher_search(self->lanes[worker], &job, &survey->bank, NULL, NULL,
                        &survey_latest_result(survey, trial)->rows, err));
    TRY(survey_result_keep(survey, trial, err));
    self->is_done[trial] = true;
    self->n_searched++;
    return STATUS_OK;
}

static Status keep_result(void *context, size_t task, unsigned worker, Error *err)
{
    (void)worker;
    const Searching *self = context;
    const size_t trial = self->first_trial + task;
    if (!self->is_done[trial])
        TRY(survey_result_keep(self->survey, trial, err));
    self->is_done[trial] = true;
    return STATUS_OK;
}

/* Of the trials under way, those before end_trial. */
static Status keep_results(Searching *self, size_t end_trial, Error *err)
{
    enum { WRITERS = 4 };
    if (end_trial == self->first_trial)
        return STATUS_OK;
    TRY(series_batch_check(&self->batch, err));
    const Caller writers = caller_with_at_most(self->survey->plan.caller, WRITERS);
    TRY(parallel_try(&writers, end_trial - self->first_trial, keep_result, self, err));
    self->first_trial = end_trial;
    return STATUS_OK;
}

static Status search_trial(Searching *self, size_t trial, Error *err)
{
    const Survey *survey = self->survey;
    const SearchHost host = {self, keep_going, checkpoint_due, checkpoint_done};
    SearchJob job;
    TRY(report(self, 0, err));
    TRY(make_job(&job, self, trial, survey->plan.caller, err));
    checkpoint_done(self);
    const Status status =
        searcher_search(survey->searcher, &job, &survey->bank, survey->folder.checkpoint_path,
                        &host, &survey_latest_result(survey, trial)->rows, err);
    if (status != STATUS_REMAKE)
        self->failure = status;
    TRY(status);
    self->n_searched++;
    return STATUS_OK;
}

static Status search_in_turn(Searching *self, size_t end_trial, Error *err)
{
    double kept_s = clock_monotonic_s();
    for (size_t trial = self->first_trial; trial < end_trial; trial++) {
        const bool is_wanted = !self->is_done[trial];
        const Status status = is_wanted ? search_trial(self, trial, err) : STATUS_OK;
        if (status == STATUS_STOPPED) {
            Error ignored; /* Those trials are then just searched again. */
            (void)keep_results(self, trial, &ignored);
        }
        TRY(status);
        if (clock_monotonic_s() >= kept_s + KEEPING_PERIOD_S) {
            TRY(keep_results(self, trial + 1, err));
            kept_s = clock_monotonic_s();
        }
        /* Only now: a trial that was long enough for a checkpoint has just had its result kept. */
        if (is_wanted)
            TRY(survey_folder_remove_checkpoint(&self->survey->folder, err));
    }
    return keep_results(self, end_trial, err);
}

static Status search_trials(Searching *self, size_t first_trial, size_t end_trial, Error *err)
{
    Survey *survey = self->survey;
    const double started_s = clock_monotonic_s();
    Session *session;
    TRY(self->failure = searcher_device(&session, survey->searcher, err));
    self->first_trial = first_trial;
    const Caller lanes = caller_with_at_most(survey->plan.caller, survey->n_lanes);
    const Status status =
        !session && !self->batch.gpu && survey->n_lanes > 1 && end_trial > first_trial + 1
            ? parallel_try(&lanes, end_trial - first_trial, search_in_lane, self, err)
            : search_in_turn(self, end_trial, err);
    survey->times.searching_s += clock_monotonic_s() - started_s;
    return status;
}

static size_t first_wanted_from(const Searching *self, size_t trial)
{
    while (trial < self->survey->plan.n_trials && self->is_done[trial])
        trial++;
    return trial;
}

static size_t count_done(const Searching *self)
{
    size_t count = 0;
    for (size_t trial = 0; trial < self->survey->plan.n_trials; trial++)
        count += self->is_done[trial];
    return count;
}

static Status take_in_reading(Survey *survey, Error *err)
{
    TRY(survey_folder_confirm_input(&survey->folder, &survey->plan, err));
    return survey_take_findings(survey, err);
}

/* Only the first reading is a stage of its own. A later one is part of the search's pace. */
static Status fill_batch(Searching *self, size_t first_trial, size_t end_trial, Error *err)
{
    Survey *survey = self->survey;
    const bool is_first = !survey->plan.knows_input;
    ProgressSpan span;
    const Caller reporter = caller_for_step(survey->plan.caller, &span,
                                            is_first ? 0 : fraction_done(self, 0), is_first);
    const double started_s = clock_monotonic_s() - beam_reading_s(survey->beam);
    TRY(series_batch_fill(&self->batch, first_trial, end_trial, is_first ? "Dedispersing" : STAGE,
                          &reporter, err));
    survey->times.dedispersing_s += clock_monotonic_s() - beam_reading_s(survey->beam) - started_s;
    return take_in_reading(survey, err);
}

static Status search_batches(Searching *self, Error *err)
{
    Survey *survey = self->survey;
    if (!survey->plan.knows_input)
        survey_log_outlook(survey, self->is_done, beam_place(survey->beam).session);
    size_t end = survey->plan.n_trials;
    while (end > 0 && self->is_done[end - 1])
        end--;
    for (size_t first = first_wanted_from(self, 0); first < end;
         first = first_wanted_from(self, self->batch.end_trial)) {
        TRY(fill_batch(self, first, end, err));
        TRY(search_trials(self, first, self->batch.end_trial, err));
    }
    if (!beam_findings(survey->beam))
        TRY(beam_sweep(survey->beam, NULL, NULL, "Checking the input", survey->plan.caller, err));
    return take_in_reading(survey, err);
}

static Status attempt_beam(void *context, Error *err)
{
    Searching *self = context;
    const Survey *survey = self->survey;
    self->n_searched = count_done(self);
    self->batch = (SeriesBatch){survey->beam, &survey->plan.tiers, .caller = survey->plan.caller};
    const Status status = search_batches(self, err);
    series_batch_free(&self->batch);
    return self->failure == STATUS_OK ? status : STATUS_OK;
}

static Status search_series(Searching *self, Error *err)
{
    const Survey *survey = self->survey;
    if (self->n_searched == survey->plan.n_trials)
        return STATUS_OK;
    Session *session;
    TRY(searcher_device(&session, survey->searcher, err));
    if (self->pass->number == 1)
        survey_log_outlook(survey, self->is_done, session);
    return search_trials(self, first_wanted_from(self, 0), survey->plan.n_trials, err);
}

static Status search_all(Searching *self, Error *err)
{
    Survey *survey = self->survey;
    TRY(survey_results_take_up(survey, self->pass, self->is_done, err));
    for (size_t trial = 0; self->pass->is_wanted && trial < survey->plan.n_trials; trial++)
        self->n_left_out += !self->pass->is_wanted[trial];
    self->n_searched = count_done(self);
    if (self->n_searched > self->n_left_out && self->pass->number == 1)
        log_line(survey->plan.caller, LOG_INFO, "Resuming: %zu of %zu trials were searched before",
                 self->n_searched - self->n_left_out, survey->plan.n_trials - self->n_left_out);
    TRY(survey->beam ? beam_attempt(survey->beam, attempt_beam, self, err)
                     : search_series(self, err));
    return self->failure;
}

Status survey_search(Survey *survey, const SearchPass *pass, Error *err)
{
    Searching self = {
        .survey = survey,
        .pass = pass,
        .is_done = allocate(survey->plan.n_trials, sizeof(bool), err),
        .lanes = allocate(survey->n_lanes, sizeof(Searcher *), err),
        .lane_caller = caller_with_at_most(survey->plan.caller, 1),
    };
    self.lane_caller.progress = (Progress){0};
    const Status status = self.is_done && self.lanes ? search_all(&self, err) : STATUS_NO_MEMORY;
    for (size_t lane = 0; self.lanes && lane < survey->n_lanes; lane++)
        searcher_close(self.lanes[lane]);
    free(self.lanes);
    free(self.is_done);
    return status;
}
