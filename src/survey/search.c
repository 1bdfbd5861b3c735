#include "survey/search.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "dedisperse/series_batch.h"
#include "dedisperse/series_input.h"
#include "os/clock.h"
#include "search/stages.h"
#include "staged/worker.h"
#include "survey/interference.h"
#include "survey/outlook.h"
#include "survey/results.h"
#include "telescope/digest.h"

#include <stdatomic.h>
#include <stdlib.h>

static const double CHECKPOINT_PERIOD_S = 20, KEEPING_PERIOD_S = 0.25;
static const char STAGE[] = "Searching";

enum {
    WRITERS = 4,
    /* Lanes start a batch in step, and end it one by one. In between they keep all busy. */
    BATCH_TRIALS_PER_LANE = 16,
    /* A lane on a device has memory to spare on the host for the scratch of so many. */
    MOST_LANE_THREADS = 8,
};

/* Short searches run side by side, each in a lane with its own thread and with no checkpoint. */
typedef struct {
    Searcher *on_cpu;
    Stages *on_device;
    Caller caller;
} Lane;

typedef struct {
    Survey *survey;
    const SearchPass *pass;
    bool *is_done; /* Its result is in the folder, or the pass leaves it out. */
    size_t n_left_out;
    atomic_size_t n_searched;
    SeriesBatch batch;
    size_t first_trial; /* Of those under way. */
    Session *session;   /* On which they are searched, or NULL. */
    double checkpoint_time_s;
    Lane *lanes;
    /* Of the search itself, which has already tried all that can be tried; or STATUS_REMAKE, to
     * take up again the trials that lanes had to drop. */
    Status failure;

    Mutex lock;       /* For the rest. */
    size_t *searched; /* Trials under way, as they end. The first n_claimed are being kept. */
    size_t n_listed, n_claimed;
    double claimed_s;
    bool has_open_lane;
    Status device_fault; /* In a lane. */
    Error device_error;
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

static void list_as_searched(Searching *self, size_t trial)
{
    mutex_lock(&self->lock);
    self->searched[self->n_listed++] = trial;
    mutex_unlock(&self->lock);
    self->n_searched++;
}

typedef struct {
    const Searching *searching;
    const size_t *trials;
} Keeping;

static Status keep_result(void *context, size_t task, unsigned worker, Error *err)
{
    (void)worker;
    const Keeping *job = context;
    TRY(survey_result_keep(job->searching->survey, job->trials[task], err));
    job->searching->is_done[job->trials[task]] = true;
    return STATUS_OK;
}

static Status check_batch(Searching *self, Error *err)
{
    if (!self->batch.gpu)
        return STATUS_OK;
    Relay *relay = &gpu_sums_kit(self->batch.gpu)->session->relay;
    relay_hold(relay);
    const Status status = series_batch_check(&self->batch, err);
    relay_let_go(relay);
    return status;
}

/* Of the trials searched since the last time, if that is period_s ago. A device that is caught may
 * have been wrong for a while, so nothing is kept after a fault. */
static Status keep_results(Searching *self, double period_s, unsigned n_writers, Error *err)
{
    mutex_lock(&self->lock);
    Keeping job = {self, self->searched + self->n_claimed};
    const double now_s = clock_monotonic_s();
    const bool is_due = now_s >= self->claimed_s + period_s && self->device_fault == STATUS_OK;
    const size_t count = is_due ? self->n_listed - self->n_claimed : 0;
    self->n_claimed += count;
    self->claimed_s = is_due ? now_s : self->claimed_s;
    mutex_unlock(&self->lock);
    if (count == 0)
        return STATUS_OK;
    TRY(check_batch(self, err));
    const Caller writers = caller_with_at_most(self->survey->plan.caller, n_writers);
    return parallel_try(&writers, count, keep_result, &job, err);
}

/* After a stop, a failure to keep them only means that those trials are searched again. */
static Status keep_last_results(Searching *self, Status status, Error *err)
{
    Error ignored;
    if (status == STATUS_STOPPED)
        (void)keep_results(self, 0, WRITERS, &ignored);
    return status == STATUS_OK ? keep_results(self, 0, WRITERS, err) : status;
}

static unsigned count_lanes(const Searching *self)
{
    return self->session     ? self->survey->n_device_lanes
           : self->batch.gpu ? 1
                             : self->survey->n_lanes;
}

static void ready_lane(Searching *self, Lane *lane)
{
    const Caller *whole = self->survey->plan.caller;
    const unsigned n_threads = MIN(whole->n_threads / count_lanes(self), MOST_LANE_THREADS);
    lane->caller = caller_with_at_most(whole, self->session ? n_threads : 1);
    lane->caller.progress = (Progress){0};
    mutex_lock(&self->lock);
    if (self->has_open_lane) /* One lane says all there is to say of the engine. */
        lane->caller.log = (Log){0};
    self->has_open_lane = true;
    mutex_unlock(&self->lock);
}

static void close_lanes(Searching *self)
{
    for (Lane *lane = self->lanes; lane < self->lanes + self->survey->n_lanes; lane++) {
        searcher_close(lane->on_cpu);
        stages_close(lane->on_device);
        *lane = (Lane){0};
    }
    self->has_open_lane = false;
}

static Status search_with_lane(Searching *self, Lane *lane, size_t trial, Error *err)
{
    static const EngineOptions on_cpu = {.engine = ENGINE_CPU};
    const Survey *survey = self->survey;
    if (lane->caller.n_threads == 0)
        ready_lane(self, lane);
    if (!self->session && !lane->on_cpu)
        TRY(searcher_open(&lane->on_cpu, &on_cpu, &lane->caller, err));
    Caller reader = lane->caller;
    reader.log = survey->plan.caller->log;
    SearchJob job;
    TRY(make_job(&job, self, trial, &reader, err));
    RowList *rows = &survey_latest_result(survey, trial)->rows;
    TRY(self->session
            ? stages_search_in_lane(&lane->on_device, &job, self->session, rows, &lane->caller, err)
            : searcher_search(lane->on_cpu, &job, &survey->bank, NULL, NULL, rows, err));
    list_as_searched(self, trial);
    return keep_results(self, self->batch.gpu ? KEEPING_PERIOD_S : 0, 1, err);
}

/* The first may have caused the others, but a wrong answer must not go unheeded. */
static void note_fault(Searching *self, Status status, const Error *err)
{
    mutex_lock(&self->lock);
    if (self->device_fault == STATUS_OK || status == STATUS_WRONG_ANSWER) {
        self->device_fault = status;
        self->device_error = *err;
    }
    mutex_unlock(&self->lock);
}

static Status search_in_lane(void *context, size_t task, unsigned worker, Error *err)
{
    Searching *self = context;
    const size_t trial = self->first_trial + task;
    if (self->is_done[trial])
        return STATUS_OK;
    if (worker == 0)
        TRY(report(self, 0, err));
    const Status status = search_with_lane(self, &self->lanes[worker], trial, err);
    if (self->session && status_blames_device(status))
        note_fault(self, status, err);
    return status;
}

/* Only once every lane has stopped can the session be renewed or left. */
static Status recover_from_fault(Searching *self, Error *err)
{
    Survey *survey = self->survey;
    const Status cause = self->device_fault;
    self->device_fault = STATUS_OK;
    *err = self->device_error;
    close_lanes(self);
    const bool hangs = guard_is_lost(self->session->guard);
    if (cause == STATUS_DEVICE_MEMORY && !hangs) {
        survey->n_device_lanes /= 2;
        self->session->is_suspect = true;
        log_line(survey->plan.caller, LOG_WARN, "%s: %s; going on with %u series at a time",
                 self->session->device->name, err->text, survey->n_device_lanes);
        return STATUS_REMAKE;
    }
    if (!hangs)
        gpu_worker_forget_kernels(self->session);
    TRY(searcher_leave_device(survey->searcher, cause, err));
    return STATUS_REMAKE;
}

static Status search_in_lanes(Searching *self, size_t end_trial, Error *err)
{
    const Caller lanes = caller_with_at_most(self->survey->plan.caller, count_lanes(self));
    const Status status =
        parallel_try(&lanes, end_trial - self->first_trial, search_in_lane, self, err);
    if (self->device_fault != STATUS_OK)
        return self->failure = recover_from_fault(self, err);
    return keep_last_results(self, status, err);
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
    list_as_searched(self, trial);
    return STATUS_OK;
}

static Status search_in_turn(Searching *self, size_t end_trial, Error *err)
{
    for (size_t trial = self->first_trial; trial < end_trial; trial++) {
        if (self->is_done[trial])
            continue;
        const Status status = search_trial(self, trial, err);
        if (status != STATUS_OK)
            return keep_last_results(self, status, err);
        TRY(keep_results(self, KEEPING_PERIOD_S, WRITERS, err));
        /* Only now: a trial that was long enough for a checkpoint has just had its result kept. */
        TRY(survey_folder_remove_checkpoint(&self->survey->folder, err));
    }
    return keep_last_results(self, STATUS_OK, err);
}

static Status search_trials(Searching *self, size_t first_trial, size_t end_trial, Error *err)
{
    Survey *survey = self->survey;
    const double started_s = clock_monotonic_s();
    Session *session;
    TRY(self->failure = searcher_device(&session, survey->searcher, err));
    if (session != self->session)
        close_lanes(self);
    self->session = session;
    self->first_trial = first_trial;
    self->n_listed = self->n_claimed = 0;
    self->claimed_s = started_s;
    const Status status = count_lanes(self) > 1 && end_trial > first_trial + 1
                              ? search_in_lanes(self, end_trial, err)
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
    if (beam_place(survey->beam).session && survey->n_device_lanes > 1)
        self->batch.n_wanted_trials = (size_t)BATCH_TRIALS_PER_LANE * survey->n_device_lanes;
    const Status status = search_batches(self, err);
    close_lanes(self); /* Before the beam may renew the session. */
    series_batch_free(&self->batch);
    return self->failure == STATUS_OK ? status : STATUS_OK;
}

static Status search_series(Searching *self, Error *err)
{
    const Survey *survey = self->survey;
    const bool is_after_fault = self->session != NULL;
    if (self->n_searched == survey->plan.n_trials)
        return STATUS_OK;
    Session *session;
    TRY(searcher_device(&session, survey->searcher, err));
    if (self->pass->number == 1 && !is_after_fault)
        survey_log_outlook(survey, self->is_done, session);
    const Status status =
        search_trials(self, first_wanted_from(self, 0), survey->plan.n_trials, err);
    close_lanes(self);
    return self->failure == STATUS_OK ? status : STATUS_OK;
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
    do {
        self->failure = STATUS_OK;
        self->n_searched = count_done(self);
        TRY(survey->beam ? beam_attempt(survey->beam, attempt_beam, self, err)
                         : search_series(self, err));
    } while (self->failure == STATUS_REMAKE);
    return self->failure;
}

Status survey_search(Survey *survey, const SearchPass *pass, Error *err)
{
    Searching self = {
        .survey = survey,
        .pass = pass,
        .is_done = allocate(survey->plan.n_trials, sizeof(bool), err),
        .lanes = allocate(survey->n_lanes, sizeof(Lane), err),
        .lock = MUTEX_INITIALIZER,
        .searched = allocate(survey->plan.n_trials, sizeof(size_t), err),
    };
    const Status status =
        self.is_done && self.lanes && self.searched ? search_all(&self, err) : STATUS_NO_MEMORY;
    free(self.searched);
    free(self.lanes);
    free(self.is_done);
    return status;
}
