#include "base/memory.h"
#include "base/parallel.h"
#include "cli/boinc/boinc_shim.h"
#include "cli/boinc/screensaver.h"
#include "cli/command.h"
#include "cli/search/hosts.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "os/thread.h"

#include <boinc/version.h>
#include <math.h>
#include <stdlib.h>

enum { SHORTAGE_DELAY_S = 60, PATH_BYTES = 4096 };
/* The log grows over all the starts of a task. Past these sizes it takes only warnings, and then
 * only errors. */
enum { LOG_BYTES_FOR_INFO = 4500, LOG_BYTES_FOR_WARNINGS = 6500 };

static const double POLL_PERIOD_S = 0.05, SCREENSAVER_PERIOD_S = 0.5;
/* How long a stop may take before the watchdog forces it. The library needs 0.1 s to notice. */
static const double STOP_GRACE_S = 1.5;

/* Plain files in the slot survive a restart. */
static const char DEFAULT_CHECKPOINT[] = "periastron.checkpoint";
static const char JOURNAL[] = "periastron.device";

/* Static like the API's own state: the watchdog and the exit handler never let go of it. */
static struct {
    ClientFacts client;
    char cache_folder[PATH_BYTES];
    char **resolved_names;
    size_t n_resolved_names;
    /* The most that any start has reported, which a kill can leave ahead of the checkpoint. */
    double *best_fraction;
    char *screensaver; /* May be NULL. */
    Mutex lock;        /* Guards `shown` and the screensaver's memory. */
    ScreensaverState shown;
    Thread watchdog;
    int exit_code;
} task = {.lock = MUTEX_INITIALIZER};

const char *const boinc_version = BOINC_VERSION_STRING;

static bool must_stop(void)
{
    const ClientStatus status = boinc_shim_status();
    return status.quit_request || status.no_heartbeat || status.abort_request;
}

static void wait_while_suspended(void)
{
    while (boinc_shim_status().suspended && !must_stop())
        clock_sleep_s(POLL_PERIOD_S);
}

static void update_screensaver(void)
{
    if (!task.screensaver)
        return;
    mutex_lock(&task.lock);
    task.shown.client = boinc_shim_status();
    task.shown.cpu_time_s = task.client.earlier_cpu_s + clock_process_cpu_s();
    task.shown.unix_time_s = clock_unix_s();
    screensaver_write(task.screensaver, &task.shown);
    mutex_unlock(&task.lock);
}

/* Obeys the client even while the main thread reads, builds kernels or is stuck in a driver. Every
 * file is written atomically, so the last checkpoint stays good. */
static void watch_client(void *unused)
{
    (void)unused;
    for (double shown_s = 0; !must_stop(); clock_sleep_s(POLL_PERIOD_S)) {
        if (clock_monotonic_s() - shown_s >= SCREENSAVER_PERIOD_S) {
            update_screensaver();
            shown_s = clock_monotonic_s();
        }
    }
    update_screensaver();
    clock_sleep_s(STOP_GRACE_S);
    log_line(&console, LOG_WARN, "Stopping took too long; the last checkpoint stands");
    process_exit_now(boinc_shim_exit_code_for_stop());
}

static void tell_client_progress(double fraction_done)
{
    *task.best_fraction = fmax(*task.best_fraction, fraction_done);
    boinc_shim_fraction_done(*task.best_fraction);
    mutex_lock(&task.lock);
    task.shown.fraction_done = *task.best_fraction;
    mutex_unlock(&task.lock);
}

static bool keep_going(void *context, double fraction_done, const ResultFacts *facts,
                       const SearchProgress *progress)
{
    (void)context;
    mutex_lock(&task.lock);
    task.shown.facts = *facts;
    task.shown.progress = *progress;
    mutex_unlock(&task.lock);
    tell_client_progress(fraction_done);
    wait_while_suspended();
    return !must_stop();
}

static bool checkpoint_due(void *context)
{
    (void)context;
    return boinc_shim_time_to_checkpoint() != 0;
}

static void checkpoint_done(void *context)
{
    (void)context;
    boinc_shim_checkpoint_completed();
}

static LogLevel log_allowance(void *context)
{
    (void)context;
    uint64_t size = 0;
    Error ignored;
    file_size(&size, "stderr.txt", &ignored);
    return size < LOG_BYTES_FOR_INFO       ? LOG_INFO
           : size < LOG_BYTES_FOR_WARNINGS ? LOG_WARN
                                           : LOG_ERROR;
}

static Status resolve_name(const char **path, Error *err)
{
    if (!*path)
        return STATUS_OK;
    char resolved[PATH_BYTES];
    if (boinc_shim_resolve(*path, resolved, sizeof resolved) != 0)
        return fail(err, STATUS_FILE, "%s: BOINC cannot resolve this name", *path);
    *path = task.resolved_names[task.n_resolved_names++] = format_text(err, "%s", resolved);
    return *path ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status resolve_names(SearchFlags *flags, Error *err)
{
    task.resolved_names = allocate(2 * flags->n_pairs + 3, sizeof *task.resolved_names, err);
    if (!task.resolved_names)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < flags->n_pairs; i++) {
        TRY(resolve_name(&flags->pairs[i].input, err));
        TRY(resolve_name(&flags->pairs[i].output, err));
    }
    TRY(resolve_name(&flags->bank_path, err));
    TRY(resolve_name(&flags->zap_path, err));
    return resolve_name(&flags->checkpoint_path, err);
}

static void take_client_resources(SearchFlags *flags)
{
    EngineOptions *engine = &flags->engine;
    const ClientFacts *client = &task.client;
    if (!flags->thread_flag)
        console.n_threads = (unsigned)fmin(fmax(client->n_cpus, 1), MAX_THREADS);
    if (client->gpu_number >= 0)
        engine->device_number = client->gpu_number;
    if (*client->gpu_type)
        engine->device_vendor = client->gpu_type;
    else if (engine->engine == ENGINE_AUTO && engine->device_number < 0 && !client->is_standalone)
        engine->engine = ENGINE_CPU; /* The GPUs are other tasks', or the volunteer's. */
    if (*client->project_folder) {
        snprintf(task.cache_folder, sizeof task.cache_folder, "%s/periastron-cache",
                 client->project_folder);
        engine->cache_folder = task.cache_folder;
    }
    engine->journal_path = JOURNAL;
    engine->wait_out_shortage = !engine->no_fallback;
}

static void open_shared_memory(void)
{
    static double unshared_fraction;
    task.screensaver = boinc_shim_shared_memory(SCREENSAVER_MEMORY_NAME, SCREENSAVER_BYTES);
    char name[32]; /* Not BOINC's shared memory, which on Windows dies with the process. */
    snprintf(name, sizeof name, "boinc_progress_%d", task.client.slot);
    task.best_fraction = file_map(name, sizeof *task.best_fraction);
    if (!task.best_fraction)
        task.best_fraction = &unshared_fraction;
    /* At 1 it is an earlier task's, unless every result exists and we finish at once. */
    if (!(*task.best_fraction >= 0 && *task.best_fraction < 1))
        *task.best_fraction = 0;
}

static Status search(SearchFlags *flags, ResultOrigin origin, Error *err)
{
    open_shared_memory();
    tell_client_progress(0);
    if (!thread_start(&task.watchdog, watch_client, NULL))
        return fail(err, STATUS_NO_MEMORY, "out of memory: cannot start a thread");
    console.pause = wait_while_suspended;
    if (!flags->debug)
        console_set_level(log_allowance(NULL));
    log_line(&console, LOG_INFO, "Periastron %s (%.12s)", program_version, program_revision);

    if (!flags->checkpoint_path)
        flags->checkpoint_path = DEFAULT_CHECKPOINT;
    TRY(resolve_names(flags, err));
    take_client_resources(flags);
    origin.user_id = task.client.user_id;
    origin.user_name = task.client.user_name;
    origin.host_id = task.client.host_id;
    origin.host_cross_project_id = task.client.host_cross_project_id;
    const TaskHost host = {NULL,           origin,          keep_going,
                           checkpoint_due, checkpoint_done, .log_allowance = log_allowance};
    TRY(bundle_run(flags, &host, err));
    tell_client_progress(1);
    update_screensaver();
    return STATUS_OK;
}

static void skip_teardown(void)
{
    exit_without_teardown(task.exit_code);
}

void run_under_boinc(SearchFlags *flags, ResultOrigin origin, Status parsed, Error *err)
{
    const int boinc_error = boinc_shim_start(&task.client);
    Status status = parsed;
    if (boinc_error != 0)
        status = fail(err, STATUS_OTHER, "the BOINC API cannot start: error %d", boinc_error);
    if (status == STATUS_OK)
        status = search(flags, origin, err);
    free(flags->pairs);

    /* The API ends with exit(), which runs the latest handler first, so before any driver's. */
    atexit(skip_teardown);
    if (status == STATUS_STOPPED) {
        log_line(&console, LOG_INFO, "%s", err->text);
        exit_without_teardown(boinc_shim_exit_code_for_stop());
    }
    if (status == STATUS_DEVICE_MEMORY && flags->engine.wait_out_shortage) {
        log_line(&console, LOG_WARN, "%s; trying again in %d s", err->text, SHORTAGE_DELAY_S);
        boinc_shim_temporary_exit(SHORTAGE_DELAY_S, "Waiting for free GPU memory");
    }
    task.exit_code = command_finish(status, err);
    boinc_shim_finish(task.exit_code);
    exit_without_teardown(task.exit_code);
}
