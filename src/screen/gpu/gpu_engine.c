#include "screen/gpu/gpu_engine.h"

#include "base/memory.h"
#include "os/clock.h"
#include "screen/gpu/transfer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Past about a thousand queued kernels, NVIDIA's enqueue spins. */
enum { MAX_BATCH_LAUNCHES = 64 };

typedef struct {
    Transfer *transfer;
    uint32_t n_items;
    bool confirms_guest, is_eccentric;
    cl_event arrival;
} Slot;

typedef struct {
    Kit kit;
    Engine engine;
    Layout layout;
    void *series; /* Only until it is on the device. */
    Pipeline pipeline;
    DeviceSeries *guest;
    NarrowCopy guest_copy; /* Zeroed while there is no guest. */
    bool guest_is_narrowed;
    Slot slots[2];
    size_t n_started, n_finished;
    StageTimes times;
    double timing_duration_s;
} GpuEngine;

static GpuEngine *engine_of(Engine *engine)
{
    return (GpuEngine *)((char *)engine - offsetof(GpuEngine, engine));
}

static Status open_on_device(void *argument, Error *err)
{
    GpuEngine *self = argument;
    TRY(pipeline_open(&self->pipeline, &self->kit, &self->layout, self->series, err));
    for (Slot *slot = self->slots; slot < self->slots + COUNT_OF(self->slots); slot++)
        TRY(kit_add_host_memory((void **)&slot->transfer, &self->kit, sizeof(Transfer), err));
    return STATUS_OK;
}

static void release_more(Kit *kit)
{
    GpuEngine *self = (GpuEngine *)kit;
    for (Slot *slot = self->slots; slot < self->slots + COUNT_OF(self->slots); slot++)
        CL_RELEASE(kit->session, Event, slot->arrival);
    pipeline_close(&self->pipeline);
    free_large(self->series);
    self->series = NULL;
}

static Status enqueue_upload(const GpuEngine *self, const Slot *slot, Error *err)
{
    TRY(kit_write(&self->kit, self->pipeline.items, 0, slot->transfer->items,
                  slot->n_items * sizeof(DeviceItem), err));
    return kit_write(&self->kit, self->pipeline.tally, 0, &slot->transfer->tally,
                     sizeof(DeviceTally), err);
}

static Status enqueue_batch(void *argument, Error *err)
{
    GpuEngine *self = argument;
    Pipeline *pipeline = &self->pipeline;
    Slot *slot = &self->slots[self->n_started % 2];
    Transfer *transfer = slot->transfer;
    const size_t path_bytes = slot->n_items * sizeof(KeplerPath);
    if (slot->is_eccentric) {
        TRY(pipeline_allow_eccentric(pipeline, err));
        TRY(kit_write(&self->kit, pipeline->paths, 0, transfer->paths, path_bytes, err));
    }
    const Stage *resampling = slot->is_eccentric ? &pipeline->eccentric_stage : pipeline->stages;
    TRY(enqueue_upload(self, slot, err));
    if (self->guest && !self->guest_is_narrowed)
        TRY(device_series_narrow(self->guest, &self->guest_copy, err));
    self->guest_is_narrowed = true;
    const uint32_t step = self->layout.launch_templates;
    for (uint32_t first = 0; first < slot->n_items; first += step)
        for (size_t s = 0; s < pipeline->n_stages; s++)
            TRY(pipeline_enqueue_stage(pipeline, s ? &pipeline->stages[s] : resampling, first,
                                       MIN(step, slot->n_items - first), err));
    if (slot->is_eccentric)
        TRY(kit_read(&self->kit, transfer->paths, pipeline->paths, 0, path_bytes, NULL, err));
    if (slot->confirms_guest)
        TRY(device_series_confirm(self->guest, &self->guest_copy, pipeline->tally,
                                  offsetof(DeviceTally, guest_checksum) / sizeof(cl_uint), err));
    TRY(kit_read(&self->kit, transfer->items, pipeline->items, 0,
                 slot->n_items * sizeof(DeviceItem), NULL, err));
    TRY(kit_read(&self->kit, &transfer->tally, pipeline->tally, 0, sizeof(DeviceTally), NULL, err));
    return kit_read(&self->kit, transfer->hits, pipeline->hits, 0, sizeof transfer->hits,
                    &slot->arrival, err);
}

static Status await_batch(void *argument, Error *err)
{
    GpuEngine *self = argument;
    return kit_await(&self->kit, &self->slots[self->n_finished % 2].arrival,
                     self->n_started > self->n_finished + 1, err);
}

static void load_slot(GpuEngine *self, const ScreenBatch *batch)
{
    Slot *slot = &self->slots[self->n_started % 2];
    transfer_pack(slot->transfer, batch, self->guest_copy.first_value);
    slot->confirms_guest = self->guest && batch->ends_with_canary;
    slot->is_eccentric = batch->items[0].resampler.kind == DELAY_ECCENTRIC;
    slot->n_items = (uint32_t)batch->n_items;
}

static Status start(Engine *engine, ScreenBatch *batch, Error *err)
{
    GpuEngine *self = engine_of(engine);
    load_slot(self, batch);
    TRY(kit_run(&self->kit, enqueue_batch, err));
    self->n_started++;
    return STATUS_OK;
}

static Status finish(Engine *engine, ScreenBatch *batch, Error *err)
{
    GpuEngine *self = engine_of(engine);
    TRY(kit_run(&self->kit, await_batch, err));
    const Slot *slot = &self->slots[self->n_finished++ % 2];
    if (slot->confirms_guest)
        TRY(device_series_check_total(self->guest, slot->transfer->tally.guest_checksum, err));
    return transfer_unpack(batch, slot->transfer, &self->layout, self->guest_copy.first_value, err);
}

static void close_engine(Engine *engine)
{
    kit_close(&engine_of(engine)->kit);
}

Status gpu_engine_open(Engine **engine, Session *session, const Layout *layout,
                       const ScreenSeries *series, const Caller *caller, Error *err)
{
    *engine = NULL;
    Kit *kit;
    TRY(kit_open(&kit, session, sizeof(GpuEngine), err));
    kit->release_more = release_more;
    GpuEngine *self = (GpuEngine *)kit;
    self->layout = *layout;
    self->engine = (Engine){
        .start = start,
        .finish = finish,
        .close = close_engine,
        .precision = layout->precision,
        .granule = layout->launch_templates,
        .max_items = MIN(MAX_BATCH_LAUNCHES * layout->launch_templates, MAX_BATCH_ITEMS),
    };
    snprintf(self->engine.description, sizeof self->engine.description,
             "OpenCL on %.60s, driver %.30s; %s kernels, float%zu, %u a launch, %.0f MiB",
             session->device->name, session->device->driver, layout->variant->name,
             8 * layout->value_bytes, layout->launch_templates,
             ceil((double)layout->total_bytes / (1 << 20)));
    self->series = transfer_pack_series(series, layout->precision, caller, err);
    const Status status = self->series ? kit_run(kit, open_on_device, err) : STATUS_NO_MEMORY;
    if (status != STATUS_OK) {
        kit_close(kit);
        return status;
    }
    free_large(self->series);
    self->series = NULL;
    *engine = &self->engine;
    return STATUS_OK;
}

void gpu_engine_take_guest(Engine *engine, DeviceSeries *guest, double scale)
{
    GpuEngine *self = engine_of(engine);
    self->guest = guest;
    self->guest_copy = (NarrowCopy){self->pipeline.series, self->layout.guest_first,
                                    (uint32_t)self->layout.value_bytes, scale};
    self->guest_is_narrowed = false;
}

Kit *gpu_engine_kit(Engine *engine)
{
    return &engine_of(engine)->kit;
}

static Status time_launches(double *taken_s, const GpuEngine *self, const Stage *stage,
                            size_t n_launches, uint32_t n_items, Error *err)
{
    const double started_s = clock_monotonic_s();
    for (size_t l = 0; l < n_launches; l++)
        TRY(pipeline_enqueue_stage(&self->pipeline, stage, 0, n_items, err));
    TRY(CL(self->kit.session->cl, err, Finish, self->kit.session->queue));
    *taken_s = clock_monotonic_s() - started_s;
    return STATUS_OK;
}

/* Each stage is repeated before the next runs. An FFT in place spoils its data that way, which only
 * floors that are not infinite would notice. */
static Status time_stages(void *argument, Error *err)
{
    GpuEngine *self = argument;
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

Status gpu_engine_time_stages(StageTimes *times, Engine *engine, const ScreenBatch *batch,
                              double duration_s, Error *err)
{
    GpuEngine *self = engine_of(engine);
    load_slot(self, batch);
    self->timing_duration_s = duration_s;
    TRY(kit_run(&self->kit, time_stages, err));
    *times = self->times;
    return STATUS_OK;
}
