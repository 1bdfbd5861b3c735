#include "search/ladder.h"

#include "base/caller.h"
#include "base/memory.h"
#include "opencl/program.h"
#include "screen/cpu/cpu_engine.h"
#include "screen/gpu/gpu_engine.h"
#include "screen/gpu/tuning.h"
#include "search/journal.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FRUITLESS_STARTS = 3, MAX_SHORTAGES = 3, LAUNCH_SHRINK = 4 };

typedef enum { RUNG_FASTEST, RUNG_PORTABLE, RUNG_CLFFT, RUNG_CPU } Rung;

struct Ladder {
    const EngineOptions *options;
    const Caller *caller;
    const Variant *forced;
    Session *session; /* NULL on the last rung. */
    bool is_awake;    /* The session has been waited for. */
    Rung rung;
    LayoutLimits limits;
    Layout layout; /* The latest. */
    Error last_refusal;

    /* As it should stand after an orderly end. On disk, a start under way counts as fruitless. */
    Journal journal;
    bool keeps_journal;
};

static void record_start(Ladder *ladder)
{
    Journal journal = ladder->journal;
    journal.n_fruitless_starts++;
    journal_save(ladder->options, ladder->caller, journal);
}

static void leave_device(Ladder *ladder)
{
    if (ladder->session && guard_is_lost(ladder->session->guard))
        ladder->journal.n_fruitless_starts++;
    session_close(ladder->session);
    ladder->session = NULL;
    ladder->rung = RUNG_CPU;
}

/* Puts the device's name before the reason in err. */
static void name_device(const Ladder *ladder, Error *err)
{
    const Session *session = ladder->session;
    /* A lost thread may still be writing to a session that it never finished opening. */
    const Device *device = session && ladder->is_awake ? session->device : NULL;
    if (device)
        error_set(err, "%s (driver %s): %s", device->name, device->driver, err->text);
    else
        error_set(err, "OpenCL: %s", err->text);
}

static Status refuse_fallback(Status cause, Error *err)
{
    return fail(err, cause, "%s; --no-fallback forbids moving to the CPU", err->text);
}

static void announce_cpu(const Ladder *ladder, const Error *reason)
{
    log_line(ladder->caller, LOG_WARN, "%s; falling back to FFTW on the CPU", reason->text);
}

/* For the rest of the bundle. */
static Status fall_back(Ladder *ladder, Status cause, Error *err)
{
    ladder->journal.n_wrong_answers += cause == STATUS_WRONG_ANSWER;
    leave_device(ladder);
    journal_save(ladder->options, ladder->caller, ladder->journal);
    if (ladder->options->no_fallback)
        return refuse_fallback(cause, err);
    announce_cpu(ladder, err);
    return STATUS_OK;
}

/* False, with the reason in err, if earlier starts of this task have had enough of the device. */
static bool journal_allows_device(Journal journal, Error *err)
{
    if (journal.n_wrong_answers > 0)
        error_set(err, "The device returned wrong numbers earlier in this task");
    else if (journal.n_fruitless_starts >= MAX_FRUITLESS_STARTS)
        error_set(err, "The last %u starts on the device hung or died, with no progress between",
                  journal.n_fruitless_starts);
    else
        return true;
    return false;
}

static Status open_session(Ladder *ladder, Error *err)
{
    const EngineOptions *options = ladder->options;
    ladder->keeps_journal = true;
    ladder->journal = journal_load(options);
    if (!options->no_fallback && !journal_allows_device(ladder->journal, err))
        return fall_back(ladder, STATUS_DEVICE, err);
    /* The last chance asks least of the driver: no choice of kernels, and no stored binary. */
    const bool is_last_chance = ladder->journal.n_fruitless_starts >= MAX_FRUITLESS_STARTS - 1;
    if (is_last_chance)
        ladder->rung = MAX(ladder->rung, RUNG_PORTABLE);
    if (ladder->journal.n_fruitless_starts > 0)
        log_line(ladder->caller, LOG_INFO,
                 "The last start on the device ended abruptly; trying it again%s",
                 is_last_chance ? " with freshly built, plain kernels" : "");
    record_start(ladder);
    const DeviceRequest request = {options->device_number, options->device_vendor,
                                   options->engine == ENGINE_AUTO};
    const Status status =
        session_open(&ladder->session, &request, is_last_chance ? NULL : options->cache_folder,
                     ladder->caller, err);
    if (status != STATUS_DEVICE)
        return status;
    name_device(ladder, err);
    return fall_back(ladder, status, err);
}

Status ladder_open(Ladder **ladder, const EngineOptions *options, const Caller *caller, Error *err)
{
    const Variant *forced = NULL;
    *ladder = NULL;
    if (options->kernels)
        TRY(variant_find(&forced, options->kernels, err));
    if (!(*ladder = allocate(1, sizeof **ladder, err)))
        return STATUS_NO_MEMORY;
    **ladder = (Ladder){
        .options = options,
        .caller = caller,
        .forced = forced,
        .rung = options->engine == ENGINE_CPU        ? RUNG_CPU
                : forced && forced->uses_library_fft ? RUNG_CLFFT
                                                     : RUNG_FASTEST,
        .limits = {options->device_memory_limit_bytes, MAX_LAUNCH_TEMPLATES},
    };
    const Status status = options->engine == ENGINE_CPU ? STATUS_OK : open_session(*ladder, err);
    if (status != STATUS_OK) {
        ladder_close(*ladder, false);
        *ladder = NULL;
    }
    return status;
}

void ladder_close(Ladder *ladder, bool is_done)
{
    if (!ladder)
        return;
    if (ladder->keeps_journal || is_done)
        journal_save(ladder->options, ladder->caller, is_done ? (Journal){0} : ladder->journal);
    session_close(ladder->session);
    free(ladder);
}

bool ladder_may_use_device(Ladder *ladder)
{
    Session *session = ladder->session;
    return session && (guard_is_busy(session->guard) || session->device);
}

/* Other programs may hold the memory only for now, and a task that falls back keeps the GPU's time
 * limit. So where the caller can come back later, it does, a few times. */
static Status meet_shortage(Ladder *ladder, Error *err)
{
    const EngineOptions *options = ladder->options;
    if (!options->wait_out_shortage || !options->journal_path ||
        ladder->journal.n_shortages >= MAX_SHORTAGES)
        return fall_back(ladder, STATUS_DEVICE_MEMORY, err);
    ladder->journal.n_shortages++;
    journal_save(options, ladder->caller, ladder->journal);
    /* Without a record the waiting would never end. */
    if (journal_load(options).n_shortages != ladder->journal.n_shortages)
        return fall_back(ladder, STATUS_DEVICE_MEMORY, err);
    return fail(err, STATUS_DEVICE_MEMORY, "%s; waiting for it to be freed (%u of %d)", err->text,
                ladder->journal.n_shortages, MAX_SHORTAGES);
}

Status ladder_step_down(Ladder *ladder, Status cause, bool had_passed_test, Error *err)
{
    name_device(ladder, err);
    /* Kernels that fail the first test may be miscompiled; to fail later is the hardware's doing.
     */
    if (guard_is_lost(ladder->session->guard) || (cause == STATUS_WRONG_ANSWER && had_passed_test))
        return fall_back(ladder, cause, err);
    const uint32_t launch_templates = ladder->layout.launch_templates;
    if (cause == STATUS_DEVICE_MEMORY && launch_templates <= 1)
        return meet_shortage(ladder, err);
    if (cause != STATUS_DEVICE_MEMORY)
        program_forget(ladder->session);
    if (cause != STATUS_DEVICE_MEMORY && ladder->layout.variant->uses_library_fft)
        return fall_back(ladder, cause, err);
    if (cause != STATUS_DEVICE_MEMORY)
        ladder->rung++;
    ladder->limits.most_launch_templates = MAX(launch_templates / LAUNCH_SHRINK, 1);
    ladder->session->is_suspect = true;
    log_line(ladder->caller, LOG_WARN, "%s; going on with %s", err->text,
             cause == STATUS_DEVICE_MEMORY   ? "smaller batches"
             : ladder->rung == RUNG_PORTABLE ? "the portable kernels in smaller batches"
                                             : "clFFT");
    return STATUS_OK;
}

static Status wake(Ladder *ladder, Error *err)
{
    const EngineOptions *options = ladder->options;
    const Status status = session_wait(ladder->session, err);
    const bool is_lost = guard_is_lost(ladder->session->guard);
    ladder->is_awake = !is_lost;
    if (status == STATUS_OK)
        return status;
    const bool none_was_asked_for =
        options->engine == ENGINE_AUTO && options->device_number < 0 && !options->device_vendor;
    if (!is_lost && !ladder->session->device && none_was_asked_for) {
        log_line(ladder->caller, LOG_INFO, "Searching on the CPU: %s", err->text);
        leave_device(ladder);
        journal_save(options, ladder->caller, ladder->journal);
        return STATUS_OK;
    }
    name_device(ladder, err);
    return status == STATUS_DEVICE_MEMORY ? meet_shortage(ladder, err)
                                          : fall_back(ladder, status, err);
}

static const Variant *own_variant(Ladder *ladder, const ScreenSeries *series, Precision precision)
{
    if (ladder->rung != RUNG_FASTEST)
        return &variants[VARIANT_PORTABLE];
    return ladder->forced
               ? ladder->forced
               : tuning_choose(ladder->session, series, precision, &ladder->limits, ladder->caller);
}

static Status plan_with(Ladder *ladder, const Variant *variant, const ScreenSeries *series,
                        Precision precision, Error *err)
{
    return layout_plan(&ladder->layout, variant, &series->geometry, precision,
                       ladder->session->device, &ladder->limits, err);
}

/* What a plan refuses is a matter of this series alone, so the rung stays for the next. */
static Status plan(Ladder *ladder, const ScreenSeries *series, Precision precision, Error *err)
{
    const Variant *portable = &variants[VARIANT_PORTABLE], *clfft = &variants[VARIANT_CLFFT];
    if (ladder->rung == RUNG_CLFFT || !length_is_tuned(series->geometry.padded_length))
        return plan_with(ladder, clfft, series, precision, err);
    const Variant *variant = own_variant(ladder, series, precision);
    Status status = plan_with(ladder, variant, series, precision, err);
    if (status == STATUS_DEVICE && variant != portable) {
        log_line(ladder->caller, LOG_WARN, "%s: %s; going on with the portable kernels",
                 ladder->session->device->name, err->text);
        ladder->forced = portable;
        status = plan_with(ladder, portable, series, precision, err);
    }
    /* clFFT asks less of a device but needs more memory, so its reason is the one to give unless
     * memory was short already. */
    if (status == STATUS_DEVICE)
        return plan_with(ladder, clfft, series, precision, err);
    Error ignored;
    if (status != STATUS_OK && plan_with(ladder, clfft, series, precision, &ignored) == STATUS_OK)
        return STATUS_OK;
    return status;
}

static Status refuse_series(Ladder *ladder, Status cause, Error *err)
{
    name_device(ladder, err);
    if (ladder->options->no_fallback)
        return refuse_fallback(cause, err);
    if (strcmp(err->text, ladder->last_refusal.text) != 0)
        announce_cpu(ladder, err);
    ladder->last_refusal = *err;
    /* The device is idle now, so if this start is cut short it is not to blame. */
    journal_save(ladder->options, ladder->caller, ladder->journal);
    return STATUS_OK;
}

Status ladder_open_engine(Ladder *ladder, Engine **engine, bool *is_on_device,
                          const ScreenSeries *series, Precision precision, Error *err)
{
    if (ladder->session && !ladder->is_awake)
        TRY(wake(ladder, err));
    *is_on_device = true;
    while (ladder->session) {
        Status status = plan(ladder, series, precision, err);
        if (status != STATUS_OK) {
            TRY(refuse_series(ladder, status, err));
            break;
        }
        if (ladder->last_refusal.text[0])
            record_start(ladder);
        ladder->last_refusal.text[0] = '\0';
        status = opencl_engine_open(engine, ladder->session, &ladder->layout, series,
                                    ladder->caller, err);
        if (status == STATUS_OK || status == STATUS_NO_MEMORY)
            return status;
        TRY(ladder_step_down(ladder, status, false, err));
    }
    *is_on_device = false;
    return cpu_engine_open(engine, series, precision, ladder->caller, err);
}

void ladder_note_progress(Ladder *ladder)
{
    if (ladder->journal.n_fruitless_starts == 0)
        return;
    ladder->journal.n_fruitless_starts = 0;
    record_start(ladder);
}
