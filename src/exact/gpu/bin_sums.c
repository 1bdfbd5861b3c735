/* The finalists' bins on a device. Every task has two copies, which go into launches of their own.
 * A template's few bins are summed directly, the second time in blocks that are cut otherwise; many
 * are picked from an FFT. */
#include "exact/gpu/transform.h"
#include "exact/roots.h"
#include "exact/runs.h"

#include <math.h>
#include <string.h>

/* Of a bin's own amplitude plus the rms one. Rounding leaves about 1e-15. */
static const double AMPLITUDE_TOLERANCE = 1e-12;

/* Some bins of one request. */
typedef struct {
    const BinRequest *request;
    size_t first_bin;
} Part;

/* Parts that wait for a launch. */
typedef struct {
    DeviceSeries *series;
    GuardedJob job;
    size_t count, capacity;
    Part parts[MAX_LAUNCH_TASKS / 2];
} Queue;

/* What all templates share. */
static Resampler timing_of(const DeviceSeries *self)
{
    return resampler_make(&(Template){0}, &self->plan.geometry);
}

static Status send_tasks(DeviceSeries *self, Error *err)
{
    Crossing *crossing = self->crossing;
    crossing->zero = 0;
    TRY(kit_write(&self->kit, self->on_device.checksum, 0, &crossing->zero, sizeof(uint32_t), err));
    return kit_write(&self->kit, self->on_device.tasks, 0, crossing->tasks,
                     self->n_tasks * sizeof(DeviceTask), err);
}

static Status ask_for_sums(DeviceSeries *self, Error *err)
{
    Crossing *crossing = self->crossing;
    TRY(device_series_confirm(self, &(NarrowCopy){.buffer = self->spare}, self->on_device.checksum,
                              0, err));
    TRY(kit_read(&self->kit, &crossing->series_checksum, self->on_device.checksum, 0,
                 sizeof(uint32_t), NULL, err));
    return kit_read(&self->kit, crossing->sums, self->on_device.sums, 0,
                    self->n_tasks * sizeof *crossing->sums, &self->arrival, err);
}

/* What the kernel must find if it picks the very samples that the host picks. */
static uint32_t offsets_checksum(const DeviceSeries *self, const DeviceTask *task)
{
    Resampler resampler = timing_of(self);
    resampler.radius_lt_s = task->radius_lt_s;
    resampler.omega_rad_per_s = task->omega_rad_per_s;
    resampler.phase_rad = task->phase_rad;
    resampler.first_delay = task->first_delay;
    resampler.n_valid = task->n_valid;
    RunIterator runs = runs_begin(&resampler, 0, resampler.n_valid);
    uint32_t checksum = 0;
    for (Run run; runs_next(&runs, &run);)
        checksum += run.count * OFFSET_CHECKSUM(run.source - run.first);
    return checksum;
}

/* A double adds up checksums exactly, and without wrapping. */
static bool checksum_is(double total, uint32_t expected)
{
    return fmod(total, 0x1p32) == expected;
}

static bool sums_agree(const Amplitude *first, const Amplitude *second, size_t n_bins,
                       double energy)
{
    bool agree = checksum_is(fabs(first[SLOT_OF_CHECKSUMS].im - second[SLOT_OF_CHECKSUMS].im), 0);
    for (size_t b = 0; b <= n_bins; b++) {
        const size_t slot = b < n_bins ? b : SLOT_OF_TOTAL;
        const Amplitude error = {first[slot].re - second[slot].re,
                                 first[slot].im - second[slot].im};
        const double power = fmin(amplitude_power(first[slot]), amplitude_power(second[slot]));
        agree &= sqrt(amplitude_power(error)) <= AMPLITUDE_TOLERANCE * sqrt(power + energy);
    }
    return agree;
}

/* Each task was read n_readings times, and with it things whose checksum is `others`. */
static Status await_sums(DeviceSeries *self, uint32_t n_readings, uint32_t others, Error *err)
{
    const Crossing *crossing = self->crossing;
    TRY(kit_await(&self->kit, &self->arrival, false, err));
    TRY(device_series_check_total(self, crossing->series_checksum, err));
    for (size_t t = 0; t < self->n_tasks; t++) {
        const DeviceTask *task = &crossing->tasks[t];
        const Amplitude *sums = crossing->sums[t];
        if (!checksum_is(sums[SLOT_OF_CHECKSUMS].re,
                         n_readings * (words_checksum(task, sizeof *task) + others)))
            return workshop_reject(self, "a finalist was altered or left out", err);
        if (t % 2 && !sums_agree(crossing->sums[t - 1], sums, task->n_bins, self->energy))
            return workshop_reject(self, "two sums of one bin differ", err);
    }
    return STATUS_OK;
}

static Status reject_resampling(DeviceSeries *self, Error *err)
{
    return workshop_reject(self, "it resamples otherwise than the host", err);
}

/* A compiler that rounds the resampler otherwise does so for any moving orbit, so one is enough. */
static size_t liveliest_task(const DeviceSeries *self)
{
    const DeviceTask *tasks = self->crossing->tasks;
    size_t best = 0;
    for (size_t t = 1; t < self->n_tasks; t++)
        if (fabsf(tasks[t].radius_lt_s * tasks[t].omega_rad_per_s) >
            fabsf(tasks[best].radius_lt_s * tasks[best].omega_rad_per_s))
            best = t;
    return best;
}

static Status sum_directly(void *argument, Error *err)
{
    DeviceSeries *self = argument;
    const ExactPlan *plan = &self->plan;
    const Resampler timing = timing_of(self);
    const uint32_t n_sums = self->n_tasks * SLOTS_PER_TASK;
    TRY(send_tasks(self, err));
    for (uint32_t copy = 0; copy < 2; copy++)
        TRY(workshop_launch(self, SUM_BINS, plan->n_blocks, self->n_tasks / 2,
                            ARGUMENTS(BUFFER(self->spare), BUFFER(self->on_device.tasks),
                                      UINT(copy), BUFFER(self->on_device.samples),
                                      UINT(timing.n_samples - 1), FLOAT(timing.sample_time_s),
                                      FLOAT(timing.rate_hz), BUFFER(self->on_device.sines),
                                      BUFFER(self->on_device.bin_roots),
                                      UINT(plan->geometry.padded_length)),
                            err));
    TRY(workshop_launch(self, ADD_BLOCKS, groups_of_items(n_sums), 1,
                        ARGUMENTS(BUFFER(self->on_device.sums), UINT(n_sums), BUFFER(self->spare),
                                  UINT(plan->n_blocks)),
                        err));
    TRY(ask_for_sums(self, err));
    const size_t watched = liveliest_task(self);
    const uint32_t offsets = offsets_checksum(self, &self->crossing->tasks[watched]);
    TRY(await_sums(self, plan->n_blocks, words_checksum(sine_table, sizeof sine_table), err));
    return checksum_is(self->crossing->sums[watched][SLOT_OF_CHECKSUMS].im, offsets)
               ? STATUS_OK
               : reject_resampling(self, err);
}

static Status enqueue_resampling(Reporter *reporter, DeviceSeries *self, uint32_t task, Error *err)
{
    const Resampler timing = timing_of(self);
    const uint32_t length = self->plan.geometry.padded_length;
    *reporter = reporter_next(self, task, length);
    TRY(workshop_launch(self, RESAMPLE_SERIES, reporter->n_groups, 1,
                        ARGUMENTS(BUFFER(self->on_device.reports), UINT(reporter->stamp),
                                  BUFFER(self->data), UINT(length), BUFFER(self->on_device.tasks),
                                  UINT(task), BUFFER(self->on_device.samples),
                                  UINT(timing.n_samples - 1), FLOAT(timing.sample_time_s),
                                  FLOAT(timing.rate_hz), BUFFER(self->on_device.sines)),
                        err));
    return reporter_read(self, *reporter, false, err);
}

/* A scaling with no box and no tables, which stores nothing, only takes the bins' invariants. */
static Status enqueue_measuring(Reporter *reporter, DeviceSeries *self, Error *err)
{
    const Geometry *geometry = &self->plan.geometry;
    *reporter = reporter_next(self, 2, geometry->n_bins);
    TRY(workshop_launch(self, SCALE_BINS, reporter->n_groups, 1,
                        ARGUMENTS(BUFFER(self->on_device.reports), UINT(reporter->stamp),
                                  BUFFER(self->data), UINT(geometry->padded_length), UINT(false),
                                  BUFFER(self->spare), UINT(0), DOUBLE(0),
                                  BUFFER(self->on_device.tables), UINT(0), UINT(0), UINT(0),
                                  UINT(0), BUFFER(self->on_device.bin_roots)),
                        err));
    return reporter_read(self, *reporter, false, err);
}

/* All the tasks are of one template. */
static Status pick_from_spectrum(void *argument, Error *err)
{
    DeviceSeries *self = argument;
    const Geometry *geometry = &self->plan.geometry;
    Crossing *crossing = self->crossing;
    Reporter reporters[COUNT_OF(crossing->reports)];
    TRY(send_tasks(self, err));
    for (uint32_t task = 0; task < 2; task++)
        TRY(enqueue_resampling(&reporters[task], self, task, err));
    TRY(transform_forward(self, geometry->padded_length, self->on_device.bin_roots, err));
    for (uint32_t copy = 0; copy < 2; copy++)
        TRY(workshop_launch(self, PICK_BINS, groups_of_items(self->n_tasks / 2), 1,
                            ARGUMENTS(BUFFER(self->on_device.sums), BUFFER(self->on_device.tasks),
                                      UINT(self->n_tasks), UINT(copy), BUFFER(self->data),
                                      UINT(geometry->n_bins - 1)),
                            err));
    TRY(enqueue_measuring(&reporters[2], self, err));
    TRY(ask_for_sums(self, err));
    const uint32_t others =
        offsets_checksum(self, crossing->tasks) + words_checksum(sine_table, sizeof sine_table);
    TRY(await_sums(self, 1, 0, err));
    GroupReport totals[COUNT_OF(reporters)];
    for (size_t r = 0; r < COUNT_OF(reporters); r++)
        TRY(reporter_add_up(&totals[r], self, reporters[r], err));
    const GroupReport *series = &totals[1], *bins = &totals[2];
    if (series->read_checksum != words_checksum(&crossing->tasks[1], sizeof(DeviceTask)) + others ||
        series->written_checksum != totals[0].written_checksum ||
        series->sums[2] != totals[0].sums[2])
        return reject_resampling(self, err);
    for (size_t t = 0; t < self->n_tasks; t++)
        crossing->sums[t][SLOT_OF_TOTAL].re = series->sums[2];
    return transform_check(self, geometry->padded_length,
                           (Invariants){series->sums[0], series->sums[1]},
                           (Invariants){bins->sums[0], bins->sums[1]}, 1, err);
}

static DeviceTask task_for(Part part, uint32_t shift, uint32_t stamp)
{
    const Resampler *resampler = &part.request->resampler;
    DeviceTask task = {
        .radius_lt_s = resampler->radius_lt_s,
        .omega_rad_per_s = resampler->omega_rad_per_s,
        .phase_rad = resampler->phase_rad,
        .first_delay = resampler->first_delay,
        .n_valid = resampler->n_valid,
        .shift = shift,
        .stamp = stamp,
        .n_bins = (uint32_t)MIN(part.request->n_bins - part.first_bin, BINS_PER_TASK),
    };
    memcpy(task.bins, part.request->bins + part.first_bin, task.n_bins * sizeof *task.bins);
    return task;
}

static Status empty_queue(Queue *queue, Error *err)
{
    DeviceSeries *self = queue->series;
    Crossing *crossing = self->crossing;
    if (queue->count == 0)
        return STATUS_OK;
    self->n_tasks = (uint32_t)(2 * queue->count);
    for (size_t t = 0; t < self->n_tasks; t++)
        crossing->tasks[t] = task_for(queue->parts[t / 2], t % 2 ? SECOND_SHIFT : 0, ++self->stamp);
    TRY(workshop_run(self, queue->job, err));
    for (size_t p = 0; p < queue->count; p++) {
        const Part part = queue->parts[p];
        const DeviceTask *task = &crossing->tasks[2 * p];
        const Amplitude *sums = crossing->sums[2 * p];
        for (size_t b = 0; b < task->n_bins; b++)
            part.request->powers[part.first_bin + b] =
                exact_power_less_mean(sums[b], task->bins[b], sums[SLOT_OF_TOTAL].re, task->n_valid,
                                      self->plan.geometry.padded_length);
    }
    queue->count = 0;
    return STATUS_OK;
}

Status device_series_powers(DeviceSeries *series, const BinRequest *requests, size_t n_requests,
                            Error *err)
{
    Queue direct = {series, sum_directly, .capacity = series->plan.n_launch_tasks / 2};
    Queue by_fft = {series, pick_from_spectrum, .capacity = COUNT_OF(by_fft.parts)};
    for (const BinRequest *request = requests; request < requests + n_requests; request++) {
        Queue *queue = request->n_bins > series->plan.most_direct_bins ? &by_fft : &direct;
        for (size_t first = 0; first < request->n_bins; first += BINS_PER_TASK) {
            queue->parts[queue->count++] = (Part){request, first};
            if (queue->count == queue->capacity)
                TRY(empty_queue(queue, err));
        }
        TRY(empty_queue(&by_fft, err));
    }
    return empty_queue(&direct, err);
}
