#include "opencl/session.h"

#include "base/memory.h"

#include <stdlib.h>

static Status open_context(Session *session, Error *err)
{
    const Device *device = session->device;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->platform, 0};
    cl_int code;
    session->context = cl.CreateContext(properties, 1, &device->id, NULL, NULL, &code);
    TRY(opencl_claim_status(code, "clCreateContext", err));
    session->queue = cl.CreateCommandQueue(session->context, device->id, 0, &code);
    return opencl_claim_status(code, "clCreateCommandQueue", err);
}

static Status find_and_open(void *argument, Error *err)
{
    Session *session = argument;
    TRY(device_list_fill(&session->list, err));
    TRY(device_choose(&session->device, &session->list, &session->request, err));
    TRY(device_check(session->device, err));
    return open_context(session, err);
}

Status session_open(Session **session, const DeviceRequest *request, const char *cache_folder,
                    const Caller *caller, Error *err)
{
    Session *fresh = allocate(1, sizeof *fresh, err);
    *session = NULL;
    if (!fresh)
        return STATUS_NO_MEMORY;
    fresh->request = *request;
    fresh->caller = *caller;
    fresh->cache_folder = cache_folder;
    const Status status = guard_open(&fresh->guard, err);
    if (status != STATUS_OK) {
        free(fresh);
        return status;
    }
    guard_post(fresh->guard, find_and_open, fresh);
    *session = fresh;
    return STATUS_OK;
}

Status session_wait(Session *session, Error *err)
{
    return guard_wait(session->guard, DEADLINE_WORK, err);
}

static void release_retired(Session *session)
{
    if (session->retired)
        session->release_retired(session->retired);
    session->retired = NULL;
}

static Status release_all(void *argument, Error *err)
{
    (void)err;
    Session *session = argument;
    release_retired(session);
    CL_RELEASE(Program, session->program);
    CL_RELEASE(CommandQueue, session->queue);
    CL_RELEASE(Context, session->context);
    return STATUS_OK;
}

Status session_make_ready(Session *session, Error *err)
{
    release_retired(session);
    if (!session->is_suspect)
        return STATUS_OK;
    session->is_suspect = false;
    TRY(release_all(session, err));
    return open_context(session, err);
}

void session_close(Session *session)
{
    if (session && guard_close(session->guard, release_all, session))
        free(session);
}
