#include "screen/gpu/gpu_engine.h"

#include "base/memory.h"
#include "os/clock.h"
#include "screen/gpu/transfer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Past about a thousand queued kernels, NVIDIA's enqueue spins. */
enum { MAX_BATCH_LAUNCHES = 64 };

/* Drivers spin while they wait, so we poll: rarely while a second batch keeps the device busy. */
static const double QUICK_POLL_S = 2.5e-4, SLOW_POLL_S = 0.01;

/* Memory that the driver can copy to and from without our help. */
typedef struct {
    cl_mem buffer;
    Transfer *transfer;
    uint32_t n_items;
    cl_event arrival;
} Slot;

typedef struct {
    Engine engine;
    Session *session;
    Layout layout;
    void *series; /* Only until it is on the device. */
    Pipeline pipeline;
    Slot slots[2];
    size_t n_started, n_finished;
    double last_wait_s;
    StageTimes times;
    double timing_duration_s;
} OpenclEngine;

static Status open_on_device(void *argument, Error *err)
{
    OpenclEngine *self = argument;
    TRY(session_make_ready(self->session, err));
    TRY(pipeline_open(&self->pipeline, self->session, &self->layout, self->series, err));
    for (Slot *slot = self->slots; slot < self->slots + COUNT_OF(self->slots); slot++) {
        TRY(pipeline_add_buffer(&slot->buffer, &self->pipeline, CL_MEM_ALLOC_HOST_PTR,
                                sizeof(Transfer), NULL, err));
        cl_int code;
        slot->transfer = cl.EnqueueMapBuffer(self->session->queue, slot->buffer, CL_TRUE,
                                             CL_MAP_READ | CL_MAP_WRITE, 0, sizeof(Transfer), 0,
                                             NULL, NULL, &code);
        TRY(opencl_claim_status(code, "clEnqueueMapBuffer", err));
    }
    return STATUS_OK;
}

static void release(void *argument)
{
    OpenclEngine *self = argument;
    cl_command_queue queue = self->session->queue;
    for (Slot *slot = self->slots; slot < self->slots + COUNT_OF(self->slots); slot++) {
        CL_RELEASE(Event, slot->arrival);
        if (slot->transfer)
            opencl_note_teardown(
                cl.EnqueueUnmapMemObject(queue, slot->buffer, slot->transfer, 0, NULL, NULL),
                "clEnqueueUnmapMemObject");
    }
    if (queue)
        opencl_note_teardown(cl.Finish(queue), "clFinish");
    pipeline_close(&self->pipeline);
    free_large(self->series);
    free(self);
}

static Status enqueue_upload(const OpenclEngine *self, const Slot *slot, Error *err)
{
    cl_command_queue queue = self->session->queue;
    TRY(CL(err, EnqueueWriteBuffer, queue, self->pipeline.items, CL_FALSE, 0,
           slot->n_items * sizeof(DeviceItem), slot->transfer->items, 0, NULL, NULL));
    return CL(err, EnqueueWriteBuffer, queue, self->pipeline.tally, CL_FALSE, 0,
              sizeof(DeviceTally), &slot->transfer->tally, 0, NULL, NULL);
}

static Status enqueue_batch(void *argument, Error *err)
{
    OpenclEngine *self = argument;
    const Pipeline *pipeline = &self->pipeline;
    Slot *slot = &self->slots[self->n_started % 2];
    Transfer *transfer = slot->transfer;
    cl_command_queue queue = self->session->queue;
    TRY(enqueue_upload(self, slot, err));
    const uint32_t step = self->layout.launch_templates;
    for (uint32_t first = 0; first < slot->n_items; first += step)
        for (size_t s = 0; s < pipeline->n_stages; s++)
            TRY(pipeline_enqueue_stage(pipeline, &pipeline->stages[s], first,
                                       MIN(step, slot->n_items - first), err));
    TRY(CL(err, EnqueueReadBuffer, queue, pipeline->items, CL_FALSE, 0,
           slot->n_items * sizeof(DeviceItem), transfer->items, 0, NULL, NULL));
    TRY(CL(err, EnqueueReadBuffer, queue, pipeline->tally, CL_FALSE, 0, sizeof transfer->tally,
           &transfer->tally, 0, NULL, NULL));
    TRY(CL(err, EnqueueReadBuffer, queue, pipeline->hits, CL_FALSE, 0, sizeof transfer->hits,
           transfer->hits, 0, NULL, &slot->arrival));
    return CL(err, Flush, queue);
}

static Status await_batch(void *argument, Error *err)
{
    OpenclEngine *self = argument;
    Slot *slot = &self->slots[self->n_finished % 2];
    const bool has_successor = self->n_started > self->n_finished + 1;
    const double started_s = clock_monotonic_s();
    while (!guard_is_lost(self->session->guard)) {
        cl_int state;
        TRY(CL(err, GetEventInfo, slot->arrival, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
               &state, NULL));
        if (state < 0)
            return opencl_status(state, "a launch", err);
        const double waited_s = clock_monotonic_s() - started_s;
        if (state == CL_COMPLETE) {
            self->last_wait_s = waited_s;
            break;
        }
        const double pause_s = fmax(waited_s, self->last_wait_s) / (has_successor ? 4 : 16);
        clock_sleep_s(fmin(fmax(pause_s, QUICK_POLL_S), SLOW_POLL_S));
    }
    CL_RELEASE(Event, slot->arrival);
    return STATUS_OK;
}

static Status run_guarded(OpenclEngine *self, GuardedJob job, Error *err)
{
    const Deadline deadline = self->n_finished == 0 ? DEADLINE_BUILD : DEADLINE_WORK;
    return guard_run(self->session->guard, job, self, deadline, err);
}

static void load_slot(OpenclEngine *self, const ScreenBatch *batch)
{
    Slot *slot = &self->slots[self->n_started % 2];
    transfer_pack(slot->transfer, batch);
    slot->n_items = (uint32_t)batch->n_items;
}

static Status start(Engine *engine, ScreenBatch *batch, Error *err)
{
    OpenclEngine *self = (OpenclEngine *)engine;
    load_slot(self, batch);
    TRY(run_guarded(self, enqueue_batch, err));
    self->n_started++;
    return STATUS_OK;
}

static Status finish(Engine *engine, ScreenBatch *batch, Error *err)
{
    OpenclEngine *self = (OpenclEngine *)engine;
    TRY(run_guarded(self, await_batch, err));
    return transfer_unpack(batch, self->slots[self->n_finished++ % 2].transfer, &self->layout, err);
}

static void retire(Engine *engine)
{
    Session *session = ((OpenclEngine *)engine)->session;
    if (guard_is_lost(session->guard))
        return;
    session->retired = engine;
    session->release_retired = release;
}

Status opencl_engine_open(Engine **engine, Session *session, const Layout *layout,
                          const ScreenSeries *series, const Caller *caller, Error *err)
{
    *engine = NULL;
    OpenclEngine *self = allocate(1, sizeof *self, err);
    void *values = self ? transfer_pack_series(series, layout->precision, caller, err) : NULL;
    if (!values) {
        free(self);
        return STATUS_NO_MEMORY;
    }
    *self = (OpenclEngine){
        .engine = {.start = start,
                   .finish = finish,
                   .close = retire,
                   .precision = layout->precision,
                   .granule = layout->launch_templates,
                   .max_items =
                       MIN(MAX_BATCH_LAUNCHES * layout->launch_templates, MAX_BATCH_ITEMS)},
        .session = session,
        .layout = *layout,
        .series = values,
    };
    snprintf(self->engine.description, sizeof self->engine.description,
             "OpenCL on %.60s, driver %.30s; %s kernels, float%zu, %u a launch, %.0f MiB",
             session->device->name, session->device->driver, layout->variant->name,
             8 * layout->value_bytes, layout->launch_templates,
             ceil((double)layout->total_bytes / (1 << 20)));
    const Status status = run_guarded(self, open_on_device, err);
    if (status != STATUS_OK) {
        retire(&self->engine);
        return status;
    }
    free_large(self->series);
    self->series = NULL;
    *engine = &self->engine;
    return STATUS_OK;
}

static Status time_launches(double *taken_s, const OpenclEngine *self, const Stage *stage,
                            size_t n_launches, uint32_t n_items, Error *err)
{
    const double started_s = clock_monotonic_s();
    for (size_t l = 0; l < n_launches; l++)
        TRY(pipeline_enqueue_stage(&self->pipeline, stage, 0, n_items, err));
    TRY(CL(err, Finish, self->session->queue));
    *taken_s = clock_monotonic_s() - started_s;
    return STATUS_OK;
}

/* Each stage is repeated before the next runs. An FFT in place spoils its data that way, which only
 * floors that are not infinite would notice. */
static Status time_stages(void *argument, Error *err)
{
    OpenclEngine *self = argument;
    const Slot *slot = &self->slots[self->n_started % 2];
    const uint32_t n_items = MIN(slot->n_items, self->layout.launch_templates);
    TRY(enqueue_upload(self, slot, err));
    self->times.count = self->pipeline.n_stages;
    for (size_t s = 0; s < self->pipeline.n_stages; s++) {
        const Stage *stage = &self->pipeline.stages[s];
        double taken_s;
        for (int warming = 0; warming < 2; warming++)
            TRY(time_launches(&taken_s, self, stage, 1, n_items, err));
        const size_t n_launches = 1 + (size_t)fmin(self->timing_duration_s / taken_s, 200);
        TRY(time_launches(&taken_s, self, stage, n_launches, n_items, err));
        self->times.names[s] = stage->name;
        self->times.seconds[s] = taken_s / (double)(n_launches * n_items);
    }
    return STATUS_OK;
}

Status opencl_engine_time_stages(StageTimes *times, Engine *engine, const ScreenBatch *batch,
                                 double duration_s, Error *err)
{
    OpenclEngine *self = (OpenclEngine *)engine;
    load_slot(self, batch);
    self->timing_duration_s = duration_s;
    TRY(run_guarded(self, time_stages, err));
    *times = self->times;
    return STATUS_OK;
}
