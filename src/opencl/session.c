#include "opencl/session.h"

#include "base/memory.h"
#include "opencl/kit.h"
#include "os/clock.h"

#include <stdlib.h>
#include <string.h>

static Status open_context(Session *session, Error *err)
{
    const Device *device = session->device;
    TRY(context_take(&session->context, &session->share, &session->list, device, err));
    cl_int code;
    session->queue = session->cl->CreateCommandQueue(session->context, device->id, 0, &code);
    return opencl_claim_status(code, "clCreateCommandQueue", err);
}

static Status find_and_open(void *argument, Error *err)
{
    Session *session = argument;
    TRY(device_list_fill(&session->list, err));
    TRY(device_choose(&session->device, &session->list, &session->request, err));
    TRY(device_check(session->device, err));
    session->has_device = true;
    return open_context(session, err);
}

Status session_open(Session **session, const DeviceRequest *request, const char *cache_folder,
                    const Caller *caller, Error *err)
{
    /* With its own copy of the name, since a thread that is given up on outlives the caller's. */
    const size_t name_bytes = cache_folder ? strlen(cache_folder) + 1 : 0;
    Session *fresh = allocate(1, sizeof *fresh + name_bytes, err);
    *session = NULL;
    if (!fresh)
        return STATUS_NO_MEMORY;
    fresh->relay = (Relay)RELAY_INITIALIZER;
    fresh->request = *request;
    fresh->cl = &fresh->list.cl;
    fresh->caller = *caller;
    fresh->cache_folder = cache_folder ? memcpy(fresh + 1, cache_folder, name_bytes) : NULL;
    const Status status = guard_open(&fresh->guard, err);
    if (status != STATUS_OK) {
        free(fresh);
        return status;
    }
    guard_post(fresh->guard, find_and_open, fresh);
    *session = fresh;
    return STATUS_OK;
}

bool session_foresee(Session *session)
{
    enum { MAX_PAUSES = 1000 };
    for (int p = 0; p < MAX_PAUSES && !session->has_device && guard_is_busy(session->guard); p++)
        clock_sleep_s(1e-3);
    return session->has_device;
}

Status session_wait(Session *session, Error *err)
{
    return guard_wait(session->guard, DEADLINE_WORK, err);
}

uint64_t session_held_bytes(const Session *session)
{
    uint64_t n_bytes = 0;
    for (const Kit *kit = session->kits; kit && !session->is_suspect; kit = kit->next)
        n_bytes += kit->is_closed || kit->is_void || kit->is_spare ? 0 : kit->n_bytes;
    return n_bytes;
}

uint64_t session_free_bytes(const Session *session)
{
    const uint64_t limit = session->memory_limit_bytes ? session->memory_limit_bytes : UINT64_MAX;
    const uint64_t allowed = MIN(limit, session->device->memory_bytes);
    return allowed - MIN(session_held_bytes(session), allowed);
}

void session_note_teardown(const Session *session, cl_int code, const char *call)
{
    Error err;
    /* A thread that was given up on may have outlived the caller's log. */
    if (opencl_status(code, call, &err) != STATUS_OK && !guard_is_lost(session->guard))
        log_line(&session->caller, LOG_DEBUG, "%s", err.text);
}

static void release_kits(Session *session, bool open_ones_too)
{
    for (Kit **link = &session->kits, *kit; (kit = *link);) {
        if (kit->is_closed || open_ones_too)
            kit_release(kit);
        if (!kit->is_closed) {
            link = &kit->next;
            continue;
        }
        *link = kit->next;
        free(kit);
    }
}

static Status release_all(void *argument, Error *err)
{
    (void)err;
    Session *session = argument;
    release_kits(session, true);
    for (size_t p = 0; p < MAX_PROGRAMS; p++)
        CL_RELEASE(session, Program, session->programs[p].program);
    CL_RELEASE(session, CommandQueue, session->queue);
    if (context_leave(session->share)) {
        CL_RELEASE(session, Event, session->share->last_launch);
        CL_RELEASE(session, Context, session->share->context);
        free(session->share);
    }
    session->share = NULL;
    session->context = NULL;
    return STATUS_OK;
}

static void distrust_context(const Session *session)
{
    if (session->has_device)
        context_distrust(&session->list, session->device);
}

Status session_make_ready(Session *session, Error *err)
{
    if (session->is_left)
        return fail(err, STATUS_DEVICE, "it was given up after a failure");
    release_kits(session, false);
    if (!session->is_suspect)
        return STATUS_OK;
    session->is_suspect = false;
    distrust_context(session);
    TRY(release_all(session, err));
    return open_context(session, err);
}

void session_make_room(Session *session, uint64_t n_bytes)
{
    for (const Kit *kit = session->kits; kit; kit = kit->next)
        n_bytes += (kit->is_spare || kit->is_closed) && !kit->is_void ? kit->n_bytes : 0;
    if (n_bytes <= session_free_bytes(session))
        return;
    for (Kit *kit = session->kits; kit; kit = kit->next)
        if (kit->is_spare || kit->is_closed)
            kit_release(kit);
}

void session_leave(Session *session)
{
    Error ignored;
    session->is_left = true;
    distrust_context(session);
    (void)guard_run(session->guard, release_all, session, DEADLINE_CLOSE, &ignored);
}

void session_close(Session *session)
{
    if (!session)
        return;
    if (!session->is_left && (guard_is_lost(session->guard) || session->is_suspect))
        distrust_context(session);
    if (guard_close(session->guard, release_all, session))
        free(session);
}
