#include "search/stages.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/file.h"
#include "search/staged_checkpoint.h"
#include "staged/circle_fit.h"
#include "staged/sources.h"
#include "staged/spectrum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct Stages {
    Geometry geometry;
    StagedPlan *plan;
    Climb *climb;
    Worker *cpu, *gpu;
    bool has_logged_cpu, has_logged_gpu, warned_of_checkpoint;
    /* For the series under way. */
    Phasor *spectrum;
    bool gpu_has_spectrum;
    StagedState state;
    size_t n_saved; /* Stretches in the checkpoint. */
    SearchProgress progress;
    float sketched_score; /* Of the finalist whose orbit that shows. */
};

static void close_worker(Worker **worker)
{
    if (*worker)
        (*worker)->close(*worker);
    *worker = NULL;
}

static void drop_plan(Stages *self)
{
    close_worker(&self->gpu);
    close_worker(&self->cpu);
    climb_close(self->climb);
    staged_plan_free(self->plan);
    self->climb = NULL;
    self->plan = NULL;
}

void stages_close(Stages *stages)
{
    if (stages)
        drop_plan(stages);
    free(stages);
}

static Status make_plan(Stages *self, const StagedRequest *request, const Geometry *geometry,
                        const Caller *caller, Error *err)
{
    if (self->cpu && geometries_are_equal(&self->geometry, geometry) &&
        staged_request_checksum(&self->plan->request) == staged_request_checksum(request))
        return STATUS_OK;
    drop_plan(self);
    self->geometry = *geometry;
    TRY(staged_plan_make(&self->plan, request, geometry, caller, err));
    const StagedPlan *plan = self->plan;
    for (const Sweep *sweep = plan->sweeps; sweep < plan->sweeps + plan->n_sweeps; sweep++)
        log_line(caller, LOG_DEBUG,
                 "Sweep: %u harmonics in %u segments, %.3g FFTs, for about %.0f%% of the pulsars",
                 sweep->n_harmonics, sweep->n_segments, sweep->work, 100 * sweep->coverage);
    TRY(climb_open(&self->climb, plan, err));
    return cpu_worker_open(&self->cpu, plan, caller, err);
}

Status stages_plan(Stages **stages, StagedOutlook *outlook, const StagedRequest *request,
                   const Geometry *geometry, const Caller *caller, Error *err)
{
    if (!*stages && !(*stages = allocate(1, sizeof **stages, err)))
        return STATUS_NO_MEMORY;
    TRY(make_plan(*stages, request, geometry, caller, err));
    const StagedPlan *plan = (*stages)->plan;
    *outlook = (StagedOutlook){plan->work,
                               plan->coverage,
                               plan->coherent_coverage,
                               plan->fitting_share,
                               plan->scope.top_spin_hz,
                               plan->scope.duration_s / plan->sweeps[0].n_segments,
                               gpu_worker_bytes(plan)};
    return STATUS_OK;
}

static void resume(Stages *self, const StagedRun *run)
{
    StagedState *state = &self->state;
    staged_state_begin(state, run->fingerprint, self->plan);
    Error err;
    if (!run->checkpoint_path || !file_exists(run->checkpoint_path))
        return;
    if (staged_checkpoint_load(state, run->checkpoint_path, &err) == STATUS_OK)
        log_line(run->caller, LOG_INFO, "Resuming from checkpoint %s after %u of %u stretches",
                 run->checkpoint_path, state->n_done, state->n_stretches);
    else
        log_line(run->caller, LOG_WARN, "Checkpoint %s; starting again", err.text);
}

/* A checkpoint that cannot be written is no reason to lose the task. */
static bool save(Stages *self, const StagedRun *run)
{
    Error err;
    if (!run->checkpoint_path)
        return false;
    if (staged_checkpoint_save(run->checkpoint_path, &self->state, &err) != STATUS_OK) {
        if (!self->warned_of_checkpoint)
            log_line(run->caller, LOG_WARN, "No checkpoint was saved: %s", err.text);
        self->warned_of_checkpoint = true;
        return false;
    }
    if (self->gpu && self->state.n_done > self->n_saved)
        ladder_note_progress(run->ladder);
    self->n_saved = self->state.n_done;
    return true;
}

/* For the screensaver: the best finalist's orbit, and the best score in each part of the spins. */
static void sketch_finalists(Stages *self)
{
    const StagedPlan *plan = self->plan;
    const Finalist *best = self->state.finalists, *end = best + self->state.n_finalists;
    for (const Finalist *at = best; at < end; at++) {
        const double part = SPECTRUM_SKETCH_PARTS * (at->survivor.bin / plan->highest_bin);
        float *bar = &self->progress.spectrum_sketch[(size_t)MIN(part, SPECTRUM_SKETCH_PARTS - 1)];
        *bar = MAX(*bar, at->score);
    }
    if (best == end || best->score == self->sketched_score)
        return;
    self->sketched_score = best->score;
    const Verdict rough = {track_of_finalist(best, plan), N_ORDERS, .phase_error_rad = 0.1};
    double spin_hz;
    fit_circle(&spin_hz, &self->progress.orbit, &rough, plan->scope.duration_s);
}

static void update_progress(Stages *self)
{
    const StagedState *state = &self->state;
    double work = 0;
    for (size_t i = 0; i < state->n_done; i++)
        work += self->plan->stretches[i].work;
    self->progress.fraction_done =
        fmax(self->progress.fraction_done, fmin(work / self->plan->work, 1));
    sketch_finalists(self);
}

static Status attend_to_host(Stages *self, const StagedRun *run, Error *err)
{
    const SearchHost *host = run->host;
    const StagedState *state = &self->state;
    if (host->keep_going)
        update_progress(self);
    if (host->keep_going && !host->keep_going(host->context, &self->progress))
        return fail(err, STATUS_STOPPED, "Stopped after %u of %u stretches%s", state->n_done,
                    state->n_stretches, save(self, run) ? "; the checkpoint is saved" : "");
    if (!run->checkpoint_path || state->n_done == self->n_saved || !host->checkpoint_due ||
        !host->checkpoint_due(host->context))
        return STATUS_OK;
    save(self, run);
    if (host->checkpoint_done)
        host->checkpoint_done(host->context);
    return STATUS_OK;
}

static Status open_device(Stages *self, Session *session, const Caller *caller, Error *err)
{
    if (self->gpu && gpu_worker_is_lost(self->gpu))
        close_worker(&self->gpu);
    if (!self->gpu) {
        self->gpu_has_spectrum = false;
        TRY(gpu_worker_open(&self->gpu, self->plan, session, self->cpu, err));
    }
    if (!self->has_logged_gpu)
        log_line(caller, LOG_INFO, "Engine: OpenCL, %s, in stages", session->device->name);
    self->has_logged_gpu = true;
    return STATUS_OK;
}

static Status ready_device(Stages *self, Session *session, const StagedRun *run, Error *err)
{
    TRY(open_device(self, session, run->caller, err));
    if (!self->gpu_has_spectrum)
        TRY(self->gpu->take(self->gpu, self->spectrum, err));
    self->gpu_has_spectrum = true;
    return STATUS_OK;
}

static Status climb_next(Stages *self, Worker *worker, Error *err)
{
    Finalist finalists[STRETCH_FINALISTS];
    size_t count;
    TRY(climb_stretch(self->climb, finalists, &count, &self->plan->stretches[self->state.n_done],
                      worker, err));
    staged_state_add(&self->state, finalists, count);
    return STATUS_OK;
}

static Status advance(Stages *self, const StagedRun *run, Error *err)
{
    Session *session = run->session;
    if (run->ladder)
        TRY(ladder_await_session(run->ladder, &session, err));
    if (!session) {
        if (!self->has_logged_cpu)
            log_line(run->caller, LOG_INFO, "Engine: CPU, %u thread%s, %s, in stages",
                     run->caller->n_threads, run->caller->n_threads == 1 ? "" : "s",
                     vector_level_names[run->caller->vectors]);
        self->has_logged_cpu = true;
        return climb_next(self, self->cpu, err);
    }
    Status status = ready_device(self, session, run, err);
    if (status == STATUS_OK)
        status = climb_next(self, self->gpu, err);
    if (!status_blames_device(status) || !run->ladder)
        return status;
    const bool is_too_small =
        status == STATUS_DEVICE_MEMORY && !self->gpu && !gpu_worker_fits(self->plan, session);
    close_worker(&self->gpu);
    /* The checks are by samples, so a device that is caught may have been wrong for a while. */
    if (status == STATUS_WRONG_ANSWER)
        staged_state_begin(&self->state, run->fingerprint, self->plan);
    if (self->state.n_done != self->n_saved)
        save(self, run);
    return is_too_small ? ladder_leave_device(run->ladder, status, err)
                        : ladder_give_up_kernels(run->ladder, status, err);
}

static Status search(Stages *self, const StagedRun *run, RowList *rows, Error *err)
{
    const double started_s = clock_monotonic_s();
    TRY(staged_spectrum(&self->spectrum, &run->job->series, run->job->zaps, run->geometry,
                        self->plan, run->caller, err));
    TRY(self->cpu->take(self->cpu, self->spectrum, err));
    self->gpu_has_spectrum = false;
    self->progress = (SearchProgress){0};
    self->sketched_score = 0;
    resume(self, run);
    self->n_saved = self->state.n_done;
    const double transformed_s = clock_monotonic_s();
    while (self->state.n_done < self->state.n_stretches) {
        TRY(attend_to_host(self, run, err));
        TRY(advance(self, run, err));
    }
    TRY(attend_to_host(self, run, err));
    if (self->gpu && run->ladder)
        ladder_note_progress(run->ladder);
    const double climbed_s = clock_monotonic_s();
    TRY(rows_of_finalists(rows, self->state.finalists, self->state.n_finalists, self->plan,
                          self->spectrum, run->caller, err));
    log_line(run->caller, LOG_DEBUG,
             "Times: spectrum %.4f s, stages %.4f s, judging %.4f s (%u finalists)",
             transformed_s - started_s, climbed_s - transformed_s, clock_monotonic_s() - climbed_s,
             self->state.n_finalists);
    return STATUS_OK;
}

Status stages_search(Stages **stages, const StagedRun *run, RowList *rows, Error *err)
{
    StagedOutlook outlook;
    TRY(stages_plan(stages, &outlook, run->job->stages, run->geometry, run->caller, err));
    const Status status = search(*stages, run, rows, err);
    free_large((*stages)->spectrum);
    (*stages)->spectrum = NULL;
    return status;
}

static Status search_in_lane(Stages **stages, SearchJob *job, Session *session, RowList *rows,
                             const Caller *caller, Error *err)
{
    Series *series = &job->series;
    Geometry geometry;
    TRY(geometry_init(&geometry, &job->settings, series->n_samples, series->sample_time_s, err));
    rows->count = 0;
    if (geometry.top <= geometry.edge)
        return STATUS_OK;
    StagedOutlook outlook;
    TRY(stages_plan(stages, &outlook, job->stages, &geometry, caller, err));
    TRY(open_device(*stages, session, caller, err));
    if (!series->samples) {
        if (!(series->samples = allocate_large(series->n_samples, sizeof(float), err)))
            return STATUS_NO_MEMORY;
        TRY(gpu_worker_download((*stages)->gpu, series->samples, series->n_samples, job->buffer,
                                job->first_sample, err));
    }
    const StagedRun run = {job, &geometry, .host = &(SearchHost){0}, .session = session,
                           .caller = caller};
    return stages_search(stages, &run, rows, err);
}

Status stages_search_in_lane(Stages **stages, SearchJob *job, Session *session, RowList *rows,
                             const Caller *caller, Error *err)
{
    const Status status = search_in_lane(stages, job, session, rows, caller, err);
    free_large(job->series.samples);
    job->series.samples = NULL;
    return status;
}
