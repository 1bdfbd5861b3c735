#include "opencl/kit.h"

#include "base/memory.h"
#include "os/clock.h"

#include <assert.h>
#include <math.h>

static const double SHORTEST_PAUSE_S = 2.5e-4, LONGEST_PAUSE_S = 0.01;
/* Sleeping would prolong a wait that is no longer than this by a large share. */
static const double SHORT_WAIT_S = 2e-3, SPIN_PAUSE_S = 1e-5;

static Status make_ready(void *session, Error *err)
{
    return session_make_ready(session, err);
}

Status kit_open(Kit **kit, Session *session, size_t size, Error *err)
{
    *kit = NULL;
    TRY(guard_run(session->guard, make_ready, session, DEADLINE_WORK, err));
    if (!(*kit = allocate(1, size, err)))
        return STATUS_NO_MEMORY;
    (*kit)->session = session;
    (*kit)->next = session->kits;
    session->kits = *kit;
    return STATUS_OK;
}

Status kit_run(Kit *kit, GuardedJob job, Error *err)
{
    Guard *guard = kit->session->guard;
    if (guard_is_lost(guard))
        return guard_wait(guard, DEADLINE_WORK, err);
    if (kit->is_void)
        return fail(err, STATUS_DEVICE, "its memory was given up after a failure");
    return guard_run(guard, job, kit, kit->has_run_kernels ? DEADLINE_WORK : DEADLINE_BUILD, err);
}

bool kit_is_lost(const Kit *kit)
{
    const Session *session = kit->session;
    return guard_is_lost(session->guard) || kit->is_void || session->is_suspect;
}

void kit_close(Kit *kit)
{
    if (kit && !guard_is_lost(kit->session->guard))
        kit->is_closed = true;
}

static cl_command_queue queue_of(const Kit *kit)
{
    return kit->own_queue ? kit->own_queue : kit->session->queue;
}

Status kit_add_queue(Kit *kit, Error *err)
{
    const Session *session = kit->session;
    cl_int code;
    kit->own_queue =
        session->cl->CreateCommandQueue(session->context, session->device->id, 0, &code);
    return opencl_claim_status(code, "clCreateCommandQueue", err);
}

static Status add_buffer(cl_mem *buffer, Kit *kit, cl_mem_flags flags, size_t size, Error *err)
{
    assert(kit->n_buffers < MAX_KIT_BUFFERS);
    session_make_room(kit->session, size);
    cl_int code;
    *buffer = kit->session->cl->CreateBuffer(kit->session->context, flags, size, NULL, &code);
    TRY(opencl_claim_status(code, "clCreateBuffer", err));
    kit->buffers[kit->n_buffers++].buffer = *buffer;
    kit->n_bytes += size;
    return STATUS_OK;
}

Status kit_add_buffer(cl_mem *buffer, Kit *kit, size_t size, const void *contents, Error *err)
{
    TRY(add_buffer(buffer, kit, contents ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE, size, err));
    if (!contents)
        return STATUS_OK;
    const cl_int code = kit->session->cl->EnqueueWriteBuffer(queue_of(kit), *buffer, CL_TRUE, 0,
                                                             size, contents, 0, NULL, NULL);
    return opencl_claim_status(code, "clEnqueueWriteBuffer", err);
}

Status kit_add_host_memory(void **memory, Kit *kit, size_t size, Error *err)
{
    cl_mem buffer;
    TRY(add_buffer(&buffer, kit, CL_MEM_ALLOC_HOST_PTR, size, err));
    cl_int code;
    *memory = kit->buffers[kit->n_buffers - 1].mapped = kit->session->cl->EnqueueMapBuffer(
        queue_of(kit), buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &code);
    return opencl_claim_status(code, "clEnqueueMapBuffer", err);
}

Status kit_add_kernel(cl_kernel *kernel, Kit *kit, cl_program program, const char *name, Error *err)
{
    assert(kit->n_kernels < MAX_KIT_KERNELS);
    cl_int code;
    *kernel = kit->session->cl->CreateKernel(program, name, &code);
    TRY(opencl_status(code, "clCreateKernel", err));
    kit->kernels[kit->n_kernels++] = *kernel;
    return STATUS_OK;
}

Status kit_bind(const Kit *kit, cl_kernel kernel, const Argument *arguments, size_t n_arguments,
                Error *err)
{
    for (cl_uint a = 0; a < n_arguments; a++)
        if (arguments[a].size > 0)
            TRY(CL(kit->session->cl, err, SetKernelArg, kernel, a, arguments[a].size,
                   arguments[a].value));
    return STATUS_OK;
}

static Status enqueue(const Kit *kit, cl_kernel kernel, Launch launch, const cl_event *earlier,
                      cl_event *end, Error *err)
{
    const size_t global[] = {launch.n_groups * launch.group_size, launch.n_rows};
    const size_t local[] = {launch.group_size, 1};
    return CL(kit->session->cl, err, EnqueueNDRangeKernel, queue_of(kit), kernel, 2, NULL, global,
              local, earlier ? 1 : 0, earlier, end);
}

/* PoCL before version 7 may abort the process if one kernel runs on grids of different sizes at
 * once. Its device is the CPU, which one kernel fills, so nothing is lost by taking turns. */
static Status enqueue_after_all_others(const Kit *kit, cl_kernel kernel, Launch launch, Error *err)
{
    SharedContext *share = kit->session->share;
    cl_event end = NULL;
    mutex_lock(&share->lock);
    const Status status =
        enqueue(kit, kernel, launch, share->last_launch ? &share->last_launch : NULL, &end, err);
    if (end) {
        CL_RELEASE(kit->session, Event, share->last_launch);
        share->last_launch = end;
    }
    mutex_unlock(&share->lock);
    return status;
}

Status kit_launch(const Kit *kit, cl_kernel kernel, Launch launch, const Argument *arguments,
                  size_t n_arguments, Error *err)
{
    TRY(kit_bind(kit, kernel, arguments, n_arguments, err));
    return device_is_pocl(kit->session->device) ? enqueue_after_all_others(kit, kernel, launch, err)
                                                : enqueue(kit, kernel, launch, NULL, NULL, err);
}

Status kit_write(const Kit *kit, cl_mem to, size_t offset, const void *from, size_t size,
                 Error *err)
{
    return CL(kit->session->cl, err, EnqueueWriteBuffer, queue_of(kit), to, CL_FALSE, offset, size,
              from, 0, NULL, NULL);
}

Status kit_read(const Kit *kit, void *to, cl_mem from, size_t offset, size_t size,
                cl_event *arrival, Error *err)
{
    const Session *session = kit->session;
    TRY(CL(session->cl, err, EnqueueReadBuffer, queue_of(kit), from, CL_FALSE, offset, size, to, 0,
           NULL, arrival));
    return arrival ? CL(session->cl, err, Flush, queue_of(kit)) : STATUS_OK;
}

void kit_pause(const Kit *kit, double waited_s, bool has_successor)
{
    const double expected_s = fmax(waited_s, kit->last_wait_s);
    if (has_successor || expected_s > SHORT_WAIT_S) {
        const double pause_s = expected_s / (has_successor ? 4 : 16);
        clock_sleep_s(fmin(fmax(pause_s, SHORTEST_PAUSE_S), LONGEST_PAUSE_S));
        return;
    }
    for (const double until_s = clock_monotonic_s() + SPIN_PAUSE_S; clock_monotonic_s() < until_s;)
        continue;
}

Status kit_look(bool *has_arrived, const Kit *kit, cl_event arrival, Error *err)
{
    cl_int state;
    TRY(CL(kit->session->cl, err, GetEventInfo, arrival, CL_EVENT_COMMAND_EXECUTION_STATUS,
           sizeof state, &state, NULL));
    *has_arrived = state == CL_COMPLETE;
    return state < 0 ? opencl_status(state, "a launch", err) : STATUS_OK;
}

static Status poll(Kit *kit, cl_event arrival, bool has_successor, Error *err)
{
    const double started_s = clock_monotonic_s();
    while (!guard_is_lost(kit->session->guard)) {
        bool has_arrived;
        TRY(kit_look(&has_arrived, kit, arrival, err));
        const double waited_s = clock_monotonic_s() - started_s;
        if (has_arrived) {
            kit->last_wait_s = waited_s;
            kit->has_run_kernels = true;
            break;
        }
        kit_pause(kit, waited_s, has_successor);
    }
    return STATUS_OK;
}

Status kit_await(Kit *kit, cl_event *arrival, bool has_successor, Error *err)
{
    const Status status = poll(kit, *arrival, has_successor, err);
    CL_RELEASE(kit->session, Event, *arrival);
    return status;
}

Status kit_fetch(Kit *kit, void *to, cl_mem from, size_t offset, size_t size, Error *err)
{
    cl_event arrival = NULL;
    const Status status = kit_read(kit, to, from, offset, size, &arrival, err);
    if (status == STATUS_OK)
        return kit_await(kit, &arrival, false, err);
    CL_RELEASE(kit->session, Event, arrival);
    return status;
}

void kit_release(Kit *kit)
{
    if (kit->is_void)
        return;
    kit->is_void = true;
    const Session *session = kit->session;
    for (size_t b = 0; b < kit->n_buffers; b++)
        if (kit->buffers[b].mapped)
            session_note_teardown(
                session,
                session->cl->EnqueueUnmapMemObject(queue_of(kit), kit->buffers[b].buffer,
                                                   kit->buffers[b].mapped, 0, NULL, NULL),
                "clEnqueueUnmapMemObject");
    session_note_teardown(session, session->cl->Finish(queue_of(kit)), "clFinish");
    if (kit->release_more)
        kit->release_more(kit);
    for (size_t k = 0; k < kit->n_kernels; k++)
        CL_RELEASE(session, Kernel, kit->kernels[k]);
    for (size_t b = 0; b < kit->n_buffers; b++)
        CL_RELEASE(session, MemObject, kit->buffers[b].buffer);
    CL_RELEASE(session, CommandQueue, kit->own_queue);
}
