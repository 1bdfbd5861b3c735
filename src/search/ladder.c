#include "search/ladder.h"

#include "base/caller.h"
#include "base/memory.h"
#include "opencl/program.h"
#include "screen/gpu/tuning.h"
#include "search/journal.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FRUITLESS_STARTS = 3, MAX_SHORTAGES = 3, LAUNCH_SHRINK = 4 };

struct Ladder {
    const EngineOptions *options;
    const Caller *caller;
    Session *session;       /* NULL on the last rung. */
    Session *left_session;  /* Other stages may still have to close their kits. */
    bool is_awake;          /* The session has been waited for. */
    const EngineKind *rung; /* The first that is left to try, or NULL to let a race choose. */
    bool has_stepped_down, has_given_up_doubles, latest_takes_guests;
    LayoutLimits limits;
    const EngineKind *latest;
    uint32_t latest_launch_templates;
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
    if (!ladder->session)
        return;
    ladder->journal.n_fruitless_starts += guard_is_lost(ladder->session->guard);
    session_leave(ladder->session);
    ladder->left_session = ladder->session;
    ladder->session = NULL;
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
    log_line(ladder->caller, LOG_WARN,
             "%s; falling back to FFTW on the CPU, or to our own FFT at the lengths where that is "
             "faster",
             reason->text);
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
    ladder->has_stepped_down = is_last_chance;
    if (is_last_chance && (!ladder->rung || ladder->rung < portable_engine))
        ladder->rung = portable_engine;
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
    if (status == STATUS_OK)
        ladder->session->memory_limit_bytes = options->device_memory_limit_bytes;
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
        .rung = forced ? engine_of_variant(forced) : NULL,
        .limits = {options->device_memory_limit_bytes,
                   .most_launch_templates = MAX_LAUNCH_TEMPLATES},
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
    session_close(ladder->session ? ladder->session : ladder->left_session);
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

bool ladder_allows_doubles(Ladder *ladder)
{
    return !ladder->has_given_up_doubles && ladder_may_use_device(ladder);
}

/* err names the device. */
static Status give_up_doubles(Ladder *ladder, Status cause, Error *err)
{
    ladder->has_given_up_doubles = true;
    if (guard_is_lost(ladder->session->guard))
        return fall_back(ladder, cause, err);
    ladder->session->is_suspect = true;
    log_line(ladder->caller, LOG_WARN, "%s; going on with whitening and the finalists on the host",
             err->text);
    return STATUS_OK;
}

Status ladder_give_up_doubles(Ladder *ladder, Status cause, Error *err)
{
    name_device(ladder, err);
    return give_up_doubles(ladder, cause, err);
}

Status ladder_step_down(Ladder *ladder, Status cause, bool had_passed_test, Error *err)
{
    name_device(ladder, err);
    /* Kernels that fail the first test may be miscompiled; to fail later is the hardware's doing.
     */
    if (guard_is_lost(ladder->session->guard) || (cause == STATUS_WRONG_ANSWER && had_passed_test))
        return fall_back(ladder, cause, err);
    const uint32_t launch_templates = ladder->latest_launch_templates;
    if (cause == STATUS_DEVICE_MEMORY && launch_templates <= 1)
        return ladder->latest_takes_guests ? give_up_doubles(ladder, cause, err)
                                           : meet_shortage(ladder, err);
    if (cause != STATUS_DEVICE_MEMORY) {
        program_forget(ladder->session);
        /* The portable kernels get a try in small batches, even if it was they that failed. */
        const bool is_retry = !ladder->has_stepped_down && ladder->latest <= portable_engine;
        ladder->rung = is_retry ? portable_engine : ladder->latest + 1;
        ladder->has_stepped_down = true;
        if (!ladder->rung->variant)
            return fall_back(ladder, cause, err);
    }
    ladder->limits.most_launch_templates = MAX(launch_templates / LAUNCH_SHRINK, 1);
    ladder->session->is_suspect = true;
    log_line(ladder->caller, LOG_WARN, "%s; going on with %s%s", err->text,
             cause == STATUS_DEVICE_MEMORY ? "smaller batches" : ladder->rung->name,
             cause != STATUS_DEVICE_MEMORY && ladder->rung == portable_engine
                 ? " in smaller batches"
                 : "");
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
        log_line(ladder->caller, LOG_INFO, "%s on the CPU: %s",
                 options->activity ? options->activity : "Searching", err->text);
        leave_device(ladder);
        journal_save(options, ladder->caller, ladder->journal);
        return STATUS_OK;
    }
    name_device(ladder, err);
    return status == STATUS_DEVICE_MEMORY ? meet_shortage(ladder, err)
                                          : fall_back(ladder, status, err);
}

Status ladder_await_session(Ladder *ladder, Session **session, Error *err)
{
    *session = NULL;
    if (ladder->session && !ladder->is_awake)
        TRY(wake(ladder, err));
    *session = ladder->session;
    return STATUS_OK;
}

Status ladder_foresee_session(Ladder *ladder, Session **session, Error *err)
{
    *session = ladder->session;
    return *session && session_foresee(*session) ? STATUS_OK
                                                 : ladder_await_session(ladder, session, err);
}

Status ladder_leave_device(Ladder *ladder, Status cause, Error *err)
{
    if (!ladder->session)
        return ladder->options->no_fallback ? refuse_fallback(cause, err) : STATUS_OK;
    name_device(ladder, err);
    return fall_back(ladder, cause, err);
}

Status ladder_give_up_kernels(Ladder *ladder, Status cause, Error *err)
{
    name_device(ladder, err);
    if (guard_is_lost(ladder->session->guard))
        return fall_back(ladder, cause, err);
    if (cause == STATUS_DEVICE_MEMORY)
        return meet_shortage(ladder, err);
    program_forget(ladder->session);
    return fall_back(ladder, cause, err);
}

/* Sets ladder->latest to the first engine on the device that applies. What does not is a matter of
 * this series alone, so the rung stays for the next. */
static Status plan(Ladder *ladder, EngineRequest *request, Error *err)
{
    const bool was_suspect = ladder->session->is_suspect;
    request->limits.held_bytes = session_held_bytes(ladder->session);
    const EngineKind *wanted = ladder->rung ? ladder->rung : tuning_choose(request);
    /* A race that spoils the context costs the other stages their kits, so it is not run again. */
    if (ladder->session->is_suspect && !was_suspect)
        ladder->rung = wanted;
    Status status = STATUS_OK;
    for (const EngineKind *kind = wanted; kind->variant; kind++) {
        Error why_not;
        const Status refusal = kind->applies(kind, request, &why_not);
        if (refusal == STATUS_OK && kind != wanted && kind == portable_engine) {
            log_line(ladder->caller, LOG_WARN, "%s: %s; going on with %s",
                     ladder->session->device->name, err->text, kind->name);
            ladder->rung = kind;
        }
        if (refusal == STATUS_OK) {
            ladder->latest = kind;
            ladder->latest_takes_guests = request->limits.takes_guests;
            ladder->latest_launch_templates = request->layout.launch_templates;
            return STATUS_OK;
        }
        /* Later engines need more memory, so a lack of it is best told by the first. */
        if (status != STATUS_DEVICE_MEMORY)
            status = fail(err, refusal, "%s", why_not.text);
    }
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

static Status open_planned(Ladder *ladder, Engine **engine, const EngineRequest *request,
                           Error *err)
{
    if (ladder->last_refusal.text[0])
        record_start(ladder);
    ladder->last_refusal.text[0] = '\0';
    return ladder->latest->open(engine, request, err);
}

Status ladder_open_engine_for_guests(Ladder *ladder, Engine **engine, const ScreenSeries *series,
                                     Precision precision, size_t n_items, Error *err)
{
    *engine = NULL;
    EngineRequest request = {series, precision, ladder->caller, ladder->session,
                             .limits = ladder->limits};
    request.limits.takes_guests = true;
    request.limits.most_launch_templates =
        (uint32_t)MIN(request.limits.most_launch_templates, n_items);
    if (plan(ladder, &request, err) != STATUS_OK)
        return STATUS_OK;
    const Status status = open_planned(ladder, engine, &request, err);
    return status == STATUS_OK || status == STATUS_NO_MEMORY
               ? status
               : ladder_step_down(ladder, status, false, err);
}

Status ladder_open_engine(Ladder *ladder, Engine **engine, bool *is_on_device,
                          const ScreenSeries *series, Precision precision, Error *err)
{
    if (ladder->session && !ladder->is_awake)
        TRY(wake(ladder, err));
    *is_on_device = true;
    while (ladder->session) {
        EngineRequest request = {series, precision, ladder->caller, ladder->session,
                                 .limits = ladder->limits};
        Status status = plan(ladder, &request, err);
        if (status != STATUS_OK) {
            TRY(refuse_series(ladder, status, err));
            break;
        }
        status = open_planned(ladder, engine, &request, err);
        if (status == STATUS_OK || status == STATUS_NO_MEMORY)
            return status;
        TRY(ladder_step_down(ladder, status, false, err));
    }
    *is_on_device = false;
    return engine_open_on_cpu(engine, series, precision, ladder->caller, err);
}

void ladder_note_progress(Ladder *ladder)
{
    if (ladder->journal.n_fruitless_starts == 0)
        return;
    ladder->journal.n_fruitless_starts = 0;
    record_start(ladder);
}
