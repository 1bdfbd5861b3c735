#include "search/search.h"

#include "base/caller.h"
#include "base/memory.h"
#include "exact/whiten.h"
#include "os/clock.h"
#include "os/file.h"
#include "search/download.h"
#include "search/finalists.h"
#include "search/ladder.h"
#include "search/resident.h"
#include "search/screening.h"
#include "search/stages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A longer shortlist is computed exactly at once, which cuts it to 500 at most. */
    MAX_CONTENDERS = 8192,
    /* A CPU whose screen is found wrong this often searches without one. */
    MAX_CPU_MISTAKES = 2,
    SKETCH_LEVEL = 2,
};

struct Searcher {
    EngineOptions options;
    Caller caller;
    Ladder *ladder;
    Resident resident;
    Screening screening;
    Stages *stages;
    bool is_done, warned_of_checkpoint;
    char logged_engine[sizeof((Engine *)NULL)->description];
};

typedef struct {
    Searcher *searcher;
    const SearchHost *host;
    const char *checkpoint_path;
    SearchJob *job; /* Empty for a series that came prepared. */
    PreparedSeries series;
    bool is_identified; /* The series has its fingerprints. */
    Screening *screening;
    ScreenSeries screen_series;
    Canary canary; /* In the series itself, if that is on the host. */
    bool has_canary;
    bool has_others_work; /* Some of the state may come from a device, if only by a checkpoint. */
    unsigned n_cpu_mistakes;
    size_t n_templates_saved, n_finalist_templates;
    double whitening_s, set_up_s, screen_s, screen_cpu_s, finalists_s;
    SearchProgress progress;
} Run;

Status searcher_open(Searcher **searcher, const EngineOptions *options, const Caller *caller,
                     Error *err)
{
    if (!(*searcher = allocate(1, sizeof **searcher, err)))
        return STATUS_NO_MEMORY;
    (*searcher)->options = *options;
    (*searcher)->caller = *caller;
    const Status status =
        ladder_open(&(*searcher)->ladder, &(*searcher)->options, &(*searcher)->caller, err);
    if (status != STATUS_OK) {
        free(*searcher);
        *searcher = NULL;
    }
    return status;
}

void searcher_close(Searcher *searcher)
{
    if (!searcher)
        return;
    resident_free(&searcher->resident);
    screening_close(&searcher->screening);
    stages_close(searcher->stages);
    ladder_close(searcher->ladder, searcher->is_done);
    free(searcher);
}

/* The samples' checksum takes milliseconds, and most searches on a device meet no checkpoint. */
static SearchIdentity identify(Run *run)
{
    const SearchJob *job = run->job;
    if (!run->is_identified)
        prepared_series_identify(&run->series, job->series.samples, job->checksum, job->zaps,
                                 &run->searcher->caller);
    run->is_identified = true;
    return search_identity(&run->series, run->screening->bank);
}

static Status check_samples_remain(const SearchJob *job, Error *err)
{
    if (!job->series.samples && kit_is_lost(job->kit))
        return fail(err, STATUS_REMAKE, "the series was lost with the device's memory");
    return STATUS_OK;
}

static Status bring_to_host(Searcher *searcher, SearchJob *job, Error *err)
{
    TRY(check_samples_remain(job, err));
    if (job->series.samples)
        return STATUS_OK;
    const Status status =
        download_samples(&job->series, job->kit->session, job->buffer, job->first_sample, err);
    if (!status_blames_device(status))
        return status;
    TRY(ladder_leave_device(searcher->ladder, status, err));
    return check_samples_remain(job, err);
}

static void forget_device_series(PreparedSeries *series)
{
    free_large(series->samples);
    series->samples = NULL;
    series->on_device = NULL;
}

static Status whiten_on_host(Run *run, Error *err)
{
    Searcher *searcher = run->searcher;
    SearchJob *job = run->job;
    forget_device_series(&run->series);
    resident_free(&searcher->resident);
    TRY(bring_to_host(searcher, job, err));
    TRY(prepare_series(&run->series, &job->series, job->checksum, &job->settings, job->zaps,
                       &searcher->caller, err));
    run->is_identified = true;
    return STATUS_OK;
}

/* At the start, and whenever the series on the device was lost. */
static Status whiten(Run *run, Error *err)
{
    Searcher *searcher = run->searcher;
    const double started_s = clock_monotonic_s();
    forget_device_series(&run->series);
    TRY(check_samples_remain(run->job, err));
    TRY(resident_whiten(&searcher->resident, &run->series, run->job, run->screening->bank,
                        searcher->ladder, run->screening->flights[0].batch, &searcher->caller,
                        err));
    if (!run->series.on_device)
        TRY(whiten_on_host(run, err));
    run->whitening_s += clock_monotonic_s() - started_s;
    return STATUS_OK;
}

static Status prove_checkpoint(Run *run, Error *err)
{
    Screening *screening = run->screening;
    /* So rare that it need not allow for a device's failures. */
    if (run->series.on_device)
        TRY(whiten_on_host(run, err));
    return checkpoint_prove(&screening->state, run->checkpoint_path, screening->series,
                            screening->caller, err);
}

static Status resume(Run *run, Error *err)
{
    Screening *screening = run->screening;
    if (!run->checkpoint_path || !file_exists(run->checkpoint_path))
        return STATUS_OK;
    const SearchIdentity identity = identify(run);
    Status status = checkpoint_load(&screening->state, run->checkpoint_path, &identity,
                                    &screening->series->geometry, err);
    if (status == STATUS_OK && screening->state.needs_proof)
        status = prove_checkpoint(run, err);
    if (status == STATUS_FILE) {
        log_line(&run->searcher->caller, LOG_WARN,
                 "Checkpoint %s; starting again from the first template", err->text);
        screening_restart(screening);
        return STATUS_OK;
    }
    TRY(status);
    run->has_others_work = true;
    run->n_templates_saved = screening->state.n_templates_done;
    log_line(&run->searcher->caller, LOG_INFO,
             "Resuming from checkpoint %s after %zu of %zu templates", run->checkpoint_path,
             run->n_templates_saved, screening->bank->count);
    return screening_trust(screening, err);
}

/* A checkpoint that cannot be written is no reason to lose the task. */
static bool save_checkpoint(Run *run)
{
    const SearchState *state = &run->screening->trusted;
    Error err;
    if (!run->checkpoint_path)
        return false;
    const SearchIdentity identity = identify(run);
    if (checkpoint_save(run->checkpoint_path, &identity, state, &err) != STATUS_OK) {
        if (!run->searcher->warned_of_checkpoint)
            log_line(&run->searcher->caller, LOG_WARN, "No checkpoint was saved: %s", err.text);
        run->searcher->warned_of_checkpoint = true;
        return false;
    }
    if (run->screening->canary && state->n_templates_done > run->n_templates_saved)
        ladder_note_progress(run->searcher->ladder);
    run->n_templates_saved = state->n_templates_done;
    return true;
}

static void close_engine(Run *run)
{
    Resident *resident = &run->searcher->resident;
    Engine *engine = run->screening->engine;
    screening_use_engine(run->screening, NULL, NULL, false);
    if (engine == resident->engine)
        resident_close_engine(resident);
    else if (engine)
        engine->close(engine);
}

static Status open_engine_for_device_series(Run *run, Error *err)
{
    Resident *resident = &run->searcher->resident;
    Screening *screening = run->screening;
    TRY(resident_seat(resident, &run->series, screening->bank->count,
                      precision_needed(&screening->facts), run->searcher->ladder, err));
    if (resident->engine)
        screening_use_engine(screening, resident->engine, &resident->canary,
                             resident->engine_is_proven);
    else if (!kit_is_lost(device_series_kit(resident->series)))
        return whiten_on_host(run, err);
    return STATUS_OK;
}

static Status open_engine_for_host_series(Run *run, Error *err)
{
    Searcher *searcher = run->searcher;
    Screening *screening = run->screening;
    const PreparedSeries *series = &run->series;
    run->screen_series =
        (ScreenSeries){series->samples, 1 / sqrt(series->mean_power), series->geometry};
    /* Before the device is waited for, since a driver can take longer to start than this does. */
    if (!run->has_canary && ladder_may_use_device(searcher->ladder)) {
        const Caller one_thread = caller_with_at_most(&searcher->caller, 1);
        const Template orbit = canary_orbit(screening->bank, &series->geometry);
        TRY(canary_make(&run->canary, &run->screen_series, &orbit, screening->flights[0].batch,
                        &one_thread, err));
        run->has_canary = true;
        screening->facts.peak_power = run->canary.peak_power;
    }
    Engine *engine;
    bool is_on_device;
    TRY(ladder_open_engine(searcher->ladder, &engine, &is_on_device, &run->screen_series,
                           precision_needed(&screening->facts), err));
    screening_use_engine(screening, engine, is_on_device ? &run->canary : NULL, false);
    return STATUS_OK;
}

/* May succeed without one, if the series had to move. */
static Status open_engine(Run *run, Error *err)
{
    Searcher *searcher = run->searcher;
    TRY(run->series.on_device ? open_engine_for_device_series(run, err)
                              : open_engine_for_host_series(run, err));
    const Engine *engine = run->screening->engine;
    if (!engine)
        return STATUS_OK;
    run->has_others_work |= run->screening->canary != NULL;
    if (strcmp(searcher->logged_engine, engine->description) != 0)
        log_line(&run->searcher->caller, LOG_INFO, "Engine: %s", engine->description);
    memcpy(searcher->logged_engine, engine->description, sizeof searcher->logged_engine);
    return STATUS_OK;
}

/* Turns an engine's failure into STATUS_OK if the search can go on with another. */
static Status recover(Run *run, Status status, Error *err)
{
    Screening *screening = run->screening;
    const bool was_on_device = screening->canary != NULL;
    const bool had_passed_test = screening->engine_is_proven;
    const bool doubles_failed =
        run->series.on_device && device_series_has_failed(run->series.on_device);
    if (!status_blames_device(status))
        return status;
    close_engine(run);
    /* A device that fails may have been wrong for a while; one that is only full has not. */
    TRY(status == STATUS_DEVICE_MEMORY && !run->series.on_device
            ? screening_trust(screening, err)
            : screening_roll_back(screening, err));
    const size_t n_kept = screening->state.n_templates_done;
    /* No later start may take up what was found wrong. */
    if (n_kept < run->n_templates_saved)
        save_checkpoint(run);
    if (was_on_device || doubles_failed) {
        error_set(err, "%s; %zu of %zu templates are kept", err->text, n_kept,
                  screening->bank->count);
        run->has_others_work = n_kept > 0;
        Ladder *ladder = run->searcher->ladder;
        return doubles_failed ? ladder_give_up_doubles(ladder, status, err)
                              : ladder_step_down(ladder, status, had_passed_test, err);
    }
    log_line(&run->searcher->caller, LOG_WARN,
             "The search so far cannot be trusted: %s; searching again more precisely", err->text);
    screening->facts.coarse_has_failed = true;
    run->n_cpu_mistakes += !run->has_others_work;
    run->has_others_work = false;
    return STATUS_OK;
}

static void update_progress(Run *run)
{
    const SearchState *state = &run->screening->state;
    const Bank *bank = run->screening->bank;
    SearchProgress *progress = &run->progress;
    progress->fraction_done =
        fmax(progress->fraction_done, (double)state->n_templates_done / (double)bank->count);
    progress->host_is_idle = !run->series.samples;
    progress->orbit = bank_template(bank, MAX(state->n_templates_done, 1) - 1);
    for (size_t c = 0; c < state->shortlist.count; c++) {
        const Contender *contender = &state->shortlist.contenders[c];
        if (contender->level != SKETCH_LEVEL)
            continue;
        const uint64_t spin = spin_bin(contender->index, SKETCH_LEVEL);
        const uint64_t part = spin * SPECTRUM_SKETCH_PARTS / run->screening->series->geometry.top;
        progress->spectrum_sketch[part] =
            fmaxf(progress->spectrum_sketch[part], (float)contender->low);
    }
}

static Status stop(Run *run, Error *err)
{
    /* If this fails, the checkpoint just holds a little less. */
    if (run->checkpoint_path)
        (void)screening_settle(run->screening, err);
    const bool is_saved = save_checkpoint(run);
    return fail(err, STATUS_STOPPED, "Stopped after %zu of %zu templates%s",
                run->screening->trusted.n_templates_done, run->screening->bank->count,
                is_saved ? "; the checkpoint is saved" : "");
}

static Status attend_to_host(Run *run, Error *err)
{
    const SearchHost *host = run->host;
    update_progress(run);
    if (host->keep_going && !host->keep_going(host->context, &run->progress))
        return stop(run, err);
    if (!run->checkpoint_path || run->screening->state.n_templates_done == run->n_templates_saved ||
        !host->checkpoint_due || !host->checkpoint_due(host->context))
        return STATUS_OK;
    const Status status = screening_settle(run->screening, err);
    if (status == STATUS_OK)
        save_checkpoint(run);
    if (host->checkpoint_done)
        host->checkpoint_done(host->context);
    return status;
}

static bool bank_is_done(const Screening *screening)
{
    return screening->state.n_templates_done == screening->bank->count;
}

/* Where the device is the CPU itself, our own loops sum the finalists far faster. The kernels in
 * double precision know only circles. */
static Status place_finalists(Run *run, Error *err)
{
    PreparedSeries *series = &run->series;
    if (series->samples || run->screening->state.shortlist.count == 0 ||
        (device_series_kit(series->on_device)->session->device->is_gpu &&
         run->screening->bank->kind == DELAY_CIRCULAR))
        return STATUS_OK;
    return device_series_download(series->on_device, &series->samples, err);
}

/* Computes the whole shortlist exactly. That is also the last check on the screen. */
static Status refine(Run *run, Error *err)
{
    Screening *screening = run->screening;
    TRY(screening_settle(screening, err));
    TRY(place_finalists(run, err));
    for (FinalistRound round = {.n_templates = 1}; round.n_templates > 0;) {
        const double started_s = clock_monotonic_s();
        TRY(finalists_refine(&round, &screening->state.shortlist, screening->series,
                             &run->searcher->caller, err));
        run->finalists_s += clock_monotonic_s() - started_s;
        run->n_finalist_templates += round.n_templates;
        const bool is_complete = round.n_templates == 0 && bank_is_done(screening);
        if (round.screen_was_wrong ||
            (is_complete && !finalists_bear_out_floors(&screening->state.shortlist))) {
            screening_restart(screening);
            return fail(err, STATUS_WRONG_ANSWER, "its candidates did not bear recomputing");
        }
        TRY(screening_trust(screening, err));
        TRY(attend_to_host(run, err));
    }
    return STATUS_OK;
}

static Status add_template_unscreened(Screening *screening, Error *err)
{
    SearchState *state = &screening->state;
    TRY(finalists_add_template(&state->shortlist, screening->series,
                               (uint32_t)state->n_templates_done, screening->caller, err));
    state->n_templates_done++;
    return screening_trust(screening, err);
}

/* One short piece of work. Only a failure to open an engine is past recovery. */
static Status advance(Run *run, bool *is_finished, Error *err)
{
    Screening *screening = run->screening;
    if (run->series.on_device && kit_is_lost(device_series_kit(run->series.on_device))) {
        close_engine(run);
        return whiten(run, err);
    }
    *is_finished = run->series.mean_power == 0;
    if (*is_finished)
        return STATUS_OK;
    Status status = attend_to_host(run, err);
    if (status != STATUS_OK)
        return recover(run, status, err);
    if (bank_is_done(screening) || screening->state.shortlist.count > MAX_CONTENDERS) {
        const bool is_last = bank_is_done(screening);
        status = refine(run, err);
        *is_finished = is_last && status == STATUS_OK;
    } else if (run->n_cpu_mistakes >= MAX_CPU_MISTAKES) {
        status = add_template_unscreened(screening, err);
    } else if (!screening->engine) {
        const double started_s = clock_monotonic_s();
        status = open_engine(run, err);
        run->set_up_s += clock_monotonic_s() - started_s;
        return status;
    } else if (screening->engine->precision < precision_needed(&screening->facts)) {
        status = screening_settle(screening, err);
        if (status == STATUS_OK)
            close_engine(run);
    } else {
        const double started_s = clock_monotonic_s(), started_cpu_s = clock_process_cpu_s();
        status = screening_step(screening, err);
        run->screen_s += clock_monotonic_s() - started_s;
        run->screen_cpu_s += clock_process_cpu_s() - started_cpu_s;
    }
    return recover(run, status, err);
}

static Status search(Run *run, RowList *rows, Error *err)
{
    Screening *screening = run->screening;
    if (!run->series.samples)
        TRY(whiten(run, err));
    Status status = run->series.mean_power > 0 ? resume(run, err) : STATUS_OK;
    for (bool is_finished = false; status == STATUS_OK && !is_finished;)
        status = advance(run, &is_finished, err);
    if (status_blames_device(status) || status == STATUS_REMAKE)
        if (screening->trusted.n_templates_done > run->n_templates_saved)
            save_checkpoint(run);
    TRY(status);
    if (screening->canary)
        ladder_note_progress(run->searcher->ladder);
    shortlist_rows(rows, &screening->state.shortlist, run->series.geometry.padded_duration_s);
    log_line(&run->searcher->caller, LOG_DEBUG,
             "Times: whitening %.4f s (on the %s), set-up %.4f s, screen %.4f s (%.4f s of CPU), "
             "finalists %.4f s (%zu templates)",
             run->whitening_s, run->series.on_device ? "device" : "host", run->set_up_s,
             run->screen_s, run->screen_cpu_s, run->finalists_s, run->n_finalist_templates);
    return STATUS_OK;
}

static const SearchHost no_host;

static Status search_in_stages(Run *run, RowList *rows, Error *err)
{
    Searcher *searcher = run->searcher;
    rows->count = 0;
    searcher->is_done = true;
    if (run->series.geometry.top <= run->series.geometry.edge)
        return STATUS_OK;
    SearchJob *job = run->job;
    resident_free(&searcher->resident);
    TRY(bring_to_host(searcher, job, err));
    prepared_series_identify(&run->series, job->series.samples, job->checksum, job->zaps,
                             &searcher->caller);
    const StagedRun staged = {job,
                              &run->series.geometry,
                              run->series.fingerprint,
                              run->checkpoint_path,
                              run->host ? run->host : &no_host,
                              searcher->ladder,
                              .caller = &searcher->caller};
    const Status status = stages_search(&searcher->stages, &staged, rows, err);
    searcher->is_done = status == STATUS_OK;
    return status;
}

static Status carry_out(Run *run, const Bank *bank, RowList *rows, Error *err)
{
    Searcher *searcher = run->searcher;
    Screening *screening = run->screening = &searcher->screening;
    run->host = run->host ? run->host : &no_host;
    rows->count = 0;
    searcher->is_done = true;
    if (bank->count == 0 || run->series.geometry.top <= run->series.geometry.edge)
        return STATUS_OK;
    Status status = screening_begin(screening, &run->series, bank, &searcher->caller, err);
    if (status == STATUS_OK)
        status = search(run, rows, err);
    searcher->is_done = status == STATUS_OK;
    if (status == STATUS_OK && run->series.on_device) {
        resident_rest(&searcher->resident, screening->engine && screening->engine_is_proven,
                      precision_needed(&screening->facts));
        return STATUS_OK;
    }
    close_engine(run);
    resident_vacate(&searcher->resident);
    screening_close(screening);
    return status;
}

Status searcher_run(Searcher *searcher, const PreparedSeries *series, const Bank *bank,
                    const char *checkpoint_path, const SearchHost *host, RowList *rows, Error *err)
{
    SearchJob no_job = {0};
    Run run = {searcher, host, checkpoint_path, &no_job, .series = *series, .is_identified = true};
    resident_free(&searcher->resident);
    return carry_out(&run, bank, rows, err);
}

Status searcher_plan_stages(StagedOutlook *outlook, Searcher *searcher,
                            const StagedRequest *request, const Geometry *geometry, Error *err)
{
    TRY(staged_request_check(request, geometry, err));
    return stages_plan(&searcher->stages, outlook, request, geometry, &searcher->caller, err);
}

Status search_job_check(Geometry *geometry, const SearchJob *job, Error *err)
{
    const SearchSettings *settings = &job->settings;
    TRY(geometry_init(geometry, settings, job->series.n_samples, job->series.sample_time_s, err));
    if (job->stages)
        TRY(staged_request_check(job->stages, geometry, err));
    if (settings->noise == NOISE_UNMEASURED)
        return STATUS_OK;
    return zap_check(job->zaps, whitening_length(geometry, settings), geometry->sample_time_s, err);
}

Status searcher_search(Searcher *searcher, SearchJob *job, const Bank *bank,
                       const char *checkpoint_path, const SearchHost *host, RowList *rows,
                       Error *err)
{
    Run run = {searcher, host, checkpoint_path, job, .series.settings = job->settings};
    Status status = geometry_init(&run.series.geometry, &job->settings, job->series.n_samples,
                                  job->series.sample_time_s, err);
    if (status == STATUS_OK && checkpoint_path && !job->checksum)
        status = bring_to_host(searcher, job, err);
    if (status == STATUS_OK)
        status = job->stages ? search_in_stages(&run, rows, err) : carry_out(&run, bank, rows, err);
    prepared_series_free(&run.series);
    free_large(job->series.samples);
    job->series.samples = NULL;
    return status;
}

Status searcher_device(Session **session, Searcher *searcher, Error *err)
{
    return ladder_await_session(searcher->ladder, session, err);
}

Status searcher_leave_device(Searcher *searcher, Status cause, Error *err)
{
    return ladder_leave_device(searcher->ladder, cause, err);
}
