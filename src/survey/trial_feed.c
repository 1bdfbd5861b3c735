#include "survey/trial_feed.h"

#include "base/memory.h"
#include "dedisperse/series_input.h"
#include "dedisperse/trial_files.h"
#include "os/file.h"
#include "os/thread.h"
#include "search/telescope_settings.h"

#include <stdatomic.h>
#include <stdlib.h>

/* For one spectrum. Lower than any source that matters, so it only keeps the lists short. */
static const double FALSE_ALARM = 0.08;

/* Work that runs on its own thread, or at once where no thread can be made. */
typedef struct {
    Thread thread;
    bool is_running;
    Status status;
    Error err;
} Errand;

struct TrialFeed {
    const SurveyPlan *plan;
    Caller caller; /* The plan's, but its progress comes here, for the plan's thread to pass on. */
    const bool *is_wanted;
    const char *scratch_folder;
    double *dms;
    atomic_bool is_closing;

    /* Started and awaited by the preparer, but for the start of the first. */
    Errand dedisperser;
    size_t batch_under_way, n_batches_ready;
    atomic_int batch_permille;
    atomic_bool is_waiting_for_batch;

    Errand preparer;
    atomic_bool is_prepared;
    FedTrial prepared;
};

static void errand_start(Errand *errand, void (*run)(void *), void *argument)
{
    errand->is_running = thread_start(&errand->thread, run, argument);
    if (!errand->is_running)
        run(argument);
}

static Status errand_await(Errand *errand, Error *err)
{
    if (errand->is_running)
        thread_join(&errand->thread);
    errand->is_running = false;
    if (errand->status != STATUS_OK)
        *err = errand->err;
    return errand->status;
}

/* The count of trials if there is none. */
static size_t first_wanted_from(const TrialFeed *feed, size_t trial)
{
    while (trial < feed->plan->n_trials && !feed->is_wanted[trial])
        trial++;
    return MIN(trial, feed->plan->n_trials);
}

static bool note_batch_progress(void *context, const char *stage, double fraction_done)
{
    (void)stage;
    TrialFeed *feed = context;
    feed->batch_permille = (int)(1000 * fraction_done);
    return !feed->is_closing;
}

/* Neighbouring trials share their subbands, so a batch is always dedispersed whole: a resumed
 * survey then searches the very same samples. */
typedef struct {
    char name[32];
    TrialFiles files;
    DmPlan plan;
    size_t first_trial;
} Batch;

static void describe_batch(Batch *batch, TrialFeed *feed, size_t number)
{
    const SurveyPlan *plan = feed->plan;
    snprintf(batch->name, sizeof batch->name, "batch%zu", number + 1);
    batch->first_trial = number * plan->batch_trials;
    batch->plan = (DmPlan){feed->dms + batch->first_trial,
                           MIN(plan->batch_trials, plan->n_trials - batch->first_trial)};
    batch->files =
        (TrialFiles){.folder = feed->scratch_folder, .name = batch->name, .format = SERIES_SIGPROC};
}

static Status write_batch(TrialFeed *feed, Error *err)
{
    Batch batch;
    describe_batch(&batch, feed, feed->batch_under_way);
    Cleaner *cleaner;
    TRY(cleaner_open(&cleaner, feed->plan->reader, &feed->plan->options->cleaning, &feed->caller,
                     err));
    Status status = trial_files_write(&batch.files, cleaner, &batch.plan, NULL, &feed->caller, err);
    if (status == STATUS_OK && feed->n_batches_ready == 0)
        cleaner_log_masked(cleaner);
    cleaner_close(cleaner);
    for (size_t i = 0; i < batch.plan.count && status == STATUS_OK; i++) {
        if (feed->is_wanted[batch.first_trial + i])
            continue;
        char *path = trial_file_path(&batch.files, &batch.plan, i, err);
        status = path ? file_remove(path, err) : STATUS_NO_MEMORY;
        free(path);
    }
    return status;
}

static void run_dedisperser(void *argument)
{
    TrialFeed *feed = argument;
    feed->dedisperser.status = write_batch(feed, &feed->dedisperser.err);
}

static void start_batch_from(TrialFeed *feed, size_t trial)
{
    trial = first_wanted_from(feed, trial);
    if (trial == feed->plan->n_trials)
        return;
    feed->batch_under_way = trial / feed->plan->batch_trials;
    feed->batch_permille = 0;
    errand_start(&feed->dedisperser, run_dedisperser, feed);
}

static Status load_dedispersed(TrialFeed *feed, Series *series, FedTrial *fed, Error *err)
{
    const size_t number = fed->trial / feed->plan->batch_trials;
    if (number >= feed->n_batches_ready) {
        feed->is_waiting_for_batch = true;
        const Status status = errand_await(&feed->dedisperser, err);
        feed->is_waiting_for_batch = false;
        TRY(status);
        feed->n_batches_ready = number + 1;
        start_batch_from(feed, (number + 1) * feed->plan->batch_trials);
    }
    Batch batch;
    describe_batch(&batch, feed, number);
    char *path = trial_file_path(&batch.files, &batch.plan, fed->trial - batch.first_trial, err);
    if (!path)
        return STATUS_NO_MEMORY;
    Status status = series_load(series, &fed->facts, &(const char *){path}, 1, &(SeriesChoice){0},
                                &feed->caller, err);
    if (status == STATUS_OK)
        status = file_remove(path, err);
    free(path);
    return status;
}

static Status prepare_trial(TrialFeed *feed, FedTrial *fed, Error *err)
{
    const SurveyPlan *plan = feed->plan;
    const SurveyOptions *options = plan->options;
    const char *const *path = &plan->trials[fed->trial].path;
    const SeriesChoice choice = {.reading = options->reading, .cleaning = options->cleaning};
    const SearchSettings asked = {options->f0_hz, FALSE_ALARM, .padding = options->padding};
    Series series = {0};
    const Status status = *path ? series_load(&series, &fed->facts, path, 1, &choice, &feed->caller, err)
                          : load_dedispersed(feed, &series, fed, err);
    if (status != STATUS_OK) {
        free_large(series.samples);
        return status;
    }
    const SearchSettings settings =
        telescope_settings(&asked, false, series.n_samples, series.sample_time_s);
    return prepare_series(&fed->series, &series, &settings, &plan->zaps, &feed->caller, err);
}

static void run_preparer(void *argument)
{
    TrialFeed *feed = argument;
    feed->preparer.status = prepare_trial(feed, &feed->prepared, &feed->preparer.err);
    feed->is_prepared = true;
}

static void start_trial_from(TrialFeed *feed, size_t trial)
{
    feed->prepared = (FedTrial){.trial = first_wanted_from(feed, trial)};
    feed->is_prepared = false;
    if (feed->prepared.trial < feed->plan->n_trials)
        errand_start(&feed->preparer, run_preparer, feed);
}

Status trial_feed_open(TrialFeed **opened, const SurveyPlan *plan, const bool *is_wanted,
                       const char *scratch_folder, Error *err)
{
    TrialFeed *feed = *opened = allocate(1, sizeof *feed, err);
    if (!feed || !(feed->dms = allocate(plan->n_trials, sizeof(double), err))) {
        free(feed);
        *opened = NULL;
        return STATUS_NO_MEMORY;
    }
    feed->plan = plan;
    feed->caller = *plan->caller;
    feed->caller.progress = (Progress){note_batch_progress, feed};
    feed->is_wanted = is_wanted;
    feed->scratch_folder = scratch_folder;
    for (size_t i = 0; i < plan->n_trials; i++)
        feed->dms[i] = plan->trials[i].dm;
    if (plan->reader)
        start_batch_from(feed, 0);
    start_trial_from(feed, 0);
    return STATUS_OK;
}

bool trial_feed_is_ready(TrialFeed *feed, double *batch_fraction)
{
    *batch_fraction = feed->is_waiting_for_batch ? feed->batch_permille / 1000.0 : -1;
    return feed->is_prepared;
}

Status trial_feed_next(TrialFeed *feed, FedTrial *fed, Error *err)
{
    TRY(errand_await(&feed->preparer, err));
    *fed = feed->prepared;
    start_trial_from(feed, fed->trial + 1);
    return STATUS_OK;
}

void trial_feed_close(TrialFeed *feed)
{
    if (!feed)
        return;
    Error ignored;
    feed->is_closing = true;
    errand_await(&feed->preparer, &ignored);
    errand_await(&feed->dedisperser, &ignored);
    prepared_series_free(&feed->prepared.series);
    free(feed->dms);
    free(feed);
}
