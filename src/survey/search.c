#include "survey/search.h"

#include "base/caller.h"
#include "base/memory.h"
#include "os/clock.h"
#include "os/file.h"
#include "survey/trial_feed.h"

#include <math.h>
#include <stdlib.h>

static const double CHECKPOINT_PERIOD_S = 20, POLL_PERIOD_S = 0.001;
static const char STAGE[] = "Searching";

typedef struct {
    Survey *survey;
    bool *is_wanted;
    size_t n_done, n_done_before;
    Searcher *searcher;
    TrialFeed *feed;
    double checkpoint_time_s;
} Searching;

static char *result_path(const Survey *survey, size_t trial, Error *err)
{
    return format_text(err, "%s/" SURVEY_RESULT, survey->plan.options->folder, trial + 1);
}

static Status read_earlier_result(const Survey *survey, size_t trial, const char *path, Error *err)
{
    Result *result = &survey->results[trial].result;
    TRY(result_read(result, path, err));
    if (result->facts.n_templates != survey->bank.count ||
        fabs(result->facts.dm_pc_cm3 - survey->plan.trials[trial].dm) > 1e-3)
        return fail(err, STATUS_FILE, "%s: has another DM or bank than its trial", path);
    return STATUS_OK;
}

static Status take_up_results(Searching *progress, Error *err)
{
    Survey *survey = progress->survey;
    for (size_t trial = 0; trial < survey->plan.n_trials; trial++) {
        char *path = result_path(survey, trial, err);
        if (!path)
            return STATUS_NO_MEMORY;
        const bool exists = file_exists(path);
        const bool is_done = exists && read_earlier_result(survey, trial, path, err) == STATUS_OK;
        free(path);
        if (exists && !is_done)
            log_line(survey->plan.caller, LOG_WARN, "%s; searching that trial again", err->text);
        progress->is_wanted[trial] = !is_done;
        progress->n_done += is_done;
    }
    progress->n_done_before = progress->n_done;
    if (progress->n_done > 0)
        log_line(survey->plan.caller, LOG_INFO, "Resuming: %zu of %zu trials were searched before",
                 progress->n_done, survey->plan.n_trials);
    return STATUS_OK;
}

static Status report(const Searching *progress, double share_of_trial, Error *err)
{
    const SurveyPlan *plan = &progress->survey->plan;
    return report_progress(plan->caller, STAGE,
                           ((double)progress->n_done + share_of_trial) / (double)plan->n_trials,
                           err);
}

static bool keep_going(void *context, const SearchProgress *search)
{
    Error ignored;
    return report(context, search->fraction_done, &ignored) == STATUS_OK;
}

static bool checkpoint_due(void *context)
{
    const Searching *progress = context;
    return clock_monotonic_s() >= progress->checkpoint_time_s + CHECKPOINT_PERIOD_S;
}

static void checkpoint_done(void *context)
{
    Searching *progress = context;
    progress->checkpoint_time_s = clock_monotonic_s();
}

/* Only the first batch is a stage of its own. A later wait is part of the search's pace. */
static Status await_trial(Searching *progress, FedTrial *fed, Error *err)
{
    const bool is_first = progress->n_done == progress->n_done_before;
    for (double batch_fraction; !trial_feed_is_ready(progress->feed, &batch_fraction);) {
        if (!is_first)
            TRY(report(progress, 0, err));
        else if (batch_fraction >= 0)
            TRY(report_progress(progress->survey->plan.caller, "Dedispersing", batch_fraction,
                                err));
        clock_sleep_s(POLL_PERIOD_S);
    }
    return trial_feed_next(progress->feed, fed, err);
}

/* The result is read back, so that what is sifted is the same whether or not the run was resumed.
 */
static Status keep_result(const Survey *survey, const FedTrial *fed, Error *err)
{
    Result *result = &survey->results[fed->trial].result;
    result->facts = (ResultFacts){.dm_pc_cm3 = survey->plan.trials[fed->trial].dm,
                                  .start_mjd = mjd_to_days(fed->facts.start),
                                  .ra_hhmmss = sexagesimal_pack(fed->facts.ra_deg / 15),
                                  .dec_ddmmss = sexagesimal_pack(fed->facts.dec_deg)};
    result_facts_describe_search(&result->facts, &fed->series.geometry, survey->bank.count);
    const ResultOrigin origin = {.program_name = "periastron",
                                 .revision = survey->plan.options->revision};
    char *path = result_path(survey, fed->trial, err);
    Status status = path ? result_write(path, result, &origin, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        status = result_read(result, path, err);
    free(path);
    return status;
}

static Status search_next(Searching *progress, Error *err)
{
    Survey *survey = progress->survey;
    const char *checkpoint_path = survey->folder.checkpoint_path;
    const SearchHost host = {progress, keep_going, checkpoint_due, checkpoint_done};
    FedTrial fed;
    TRY(await_trial(progress, &fed, err));
    checkpoint_done(progress);
    Status status = searcher_run(progress->searcher, &fed.series, &survey->bank, checkpoint_path,
                                 &host, &survey->results[fed.trial].result.rows, err);
    if (status == STATUS_OK)
        status = keep_result(survey, &fed, err);
    prepared_series_free(&fed.series);
    TRY(status);
    progress->n_done++;
    TRY(file_remove(checkpoint_path, err));
    return report(progress, 0, err);
}

static Status search_all(Searching *progress, Error *err)
{
    const Survey *survey = progress->survey;
    TRY(take_up_results(progress, err));
    if (progress->n_done == survey->plan.n_trials)
        return file_remove(survey->folder.checkpoint_path, err);
    TRY(searcher_open(&progress->searcher, &survey->plan.options->engine, survey->plan.caller,
                      err));
    TRY(trial_feed_open(&progress->feed, &survey->plan, progress->is_wanted, survey->folder.scratch,
                        err));
    while (progress->n_done < survey->plan.n_trials)
        TRY(search_next(progress, err));
    return STATUS_OK;
}

Status survey_search(Survey *survey, Error *err)
{
    const size_t n_trials = survey->plan.n_trials;
    Searching progress = {.survey = survey, .is_wanted = allocate(n_trials, sizeof(bool), err)};
    survey->results = allocate(n_trials, sizeof(SiftInput), err);
    for (size_t trial = 0; survey->results && trial < n_trials; trial++) {
        const char *path = survey->plan.trials[trial].path;
        survey->results[trial].name = path ? path : survey->plan.options->paths[0];
    }
    const Status status =
        progress.is_wanted && survey->results ? search_all(&progress, err) : STATUS_NO_MEMORY;
    trial_feed_close(progress.feed);
    searcher_close(progress.searcher);
    free(progress.is_wanted);
    return status;
}
