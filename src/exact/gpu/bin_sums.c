/* The finalists' bins on a device. Each is summed twice, in blocks that are cut differently. */
#include "exact/gpu/workshop.h"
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

static Status enqueue_sums(void *argument, Error *err)
{
    DeviceSeries *self = argument;
    const ExactPlan *plan = &self->plan;
    const Resampler timing = resampler_make(&(Template){0}, &plan->geometry);
    Crossing *crossing = self->crossing;
    const uint32_t n_sums = self->n_tasks * SLOTS_PER_TASK;
    crossing->zero = 0;
    TRY(kit_write(&self->kit, self->on_device.checksum, 0, &crossing->zero, sizeof(uint32_t), err));
    TRY(kit_write(&self->kit, self->on_device.tasks, 0, crossing->tasks,
                  self->n_tasks * sizeof(DeviceTask), err));
    TRY(workshop_launch(self, SUM_BINS, plan->n_blocks, self->n_tasks,
                        ARGUMENTS(BUFFER(self->spare), BUFFER(self->on_device.tasks),
                                  BUFFER(self->data), UINT(timing.n_samples - 1),
                                  FLOAT(timing.sample_time_s), FLOAT(timing.rate_hz),
                                  BUFFER(self->on_device.sines), BUFFER(self->on_device.bin_roots),
                                  UINT(plan->geometry.padded_length)),
                        err));
    TRY(workshop_launch(self, ADD_BLOCKS, groups_of_items(n_sums), 1,
                        ARGUMENTS(BUFFER(self->on_device.sums), UINT(n_sums), BUFFER(self->spare),
                                  UINT(plan->n_blocks)),
                        err));
    TRY(device_series_confirm(self, &(NarrowCopy){.buffer = self->spare}, self->on_device.checksum,
                              0, err));
    TRY(kit_read(&self->kit, &crossing->series_checksum, self->on_device.checksum, 0,
                 sizeof(uint32_t), NULL, err));
    return kit_read(&self->kit, crossing->sums, self->on_device.sums, 0, n_sums * sizeof(Amplitude),
                    &self->arrival, err);
}

/* What the kernel must find if it picks the very samples that the host picks. */
static uint32_t offsets_checksum(const DeviceTask *task, const Geometry *geometry)
{
    Resampler resampler = resampler_make(&(Template){0}, geometry);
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

/* A compiler that rounds the resampler otherwise does so for every moving orbit, so one is enough.
 */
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

static bool sums_agree(const Amplitude *first, const Amplitude *second, size_t n_bins,
                       double energy)
{
    bool agree = fmod(first[SLOT_OF_CHECKSUMS].im - second[SLOT_OF_CHECKSUMS].im, 0x1p32) == 0;
    for (size_t b = 0; b <= n_bins; b++) {
        const size_t slot = b < n_bins ? b : SLOT_OF_TOTAL;
        const Amplitude error = {first[slot].re - second[slot].re,
                                 first[slot].im - second[slot].im};
        agree &=
            sqrt(amplitude_power(error)) <=
            AMPLITUDE_TOLERANCE *
                sqrt(fmin(amplitude_power(first[slot]), amplitude_power(second[slot])) + energy);
    }
    return agree;
}

static Status sum_and_check(void *argument, Error *err)
{
    DeviceSeries *self = argument;
    const Crossing *crossing = self->crossing;
    TRY(enqueue_sums(self, err));
    const size_t watched = liveliest_task(self);
    const uint32_t offsets = offsets_checksum(&crossing->tasks[watched], &self->plan.geometry);
    const uint32_t sines = words_checksum(sine_table, sizeof sine_table);
    TRY(kit_await(&self->kit, &self->arrival, false, err));
    TRY(device_series_check_total(self, crossing->series_checksum, err));
    for (size_t t = 0; t < self->n_tasks; t++) {
        const DeviceTask *task = &crossing->tasks[t];
        if (!checksum_is(crossing->sums[t][SLOT_OF_CHECKSUMS].re,
                         self->plan.n_blocks * (words_checksum(task, sizeof *task) + sines)))
            return workshop_reject(self, "a finalist was altered or left out", err);
        if (t % 2 &&
            !sums_agree(crossing->sums[t - 1], crossing->sums[t], task->n_bins, self->energy))
            return workshop_reject(self, "two sums of one bin differ", err);
    }
    if (!checksum_is(crossing->sums[watched][SLOT_OF_CHECKSUMS].im, offsets))
        return workshop_reject(self, "it resamples otherwise than the host", err);
    return STATUS_OK;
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

static Status sum_parts(DeviceSeries *self, const Part *parts, size_t n_parts, Error *err)
{
    Crossing *crossing = self->crossing;
    self->n_tasks = (uint32_t)(2 * n_parts);
    for (size_t t = 0; t < self->n_tasks; t++)
        crossing->tasks[t] = task_for(parts[t / 2], t % 2 ? SECOND_SHIFT : 0, ++self->stamp);
    TRY(workshop_run(self, sum_and_check, err));
    for (size_t p = 0; p < n_parts; p++) {
        const DeviceTask *task = &crossing->tasks[2 * p];
        const Amplitude *sums = crossing->sums[2 * p];
        for (size_t b = 0; b < task->n_bins; b++)
            parts[p].request->powers[parts[p].first_bin + b] =
                exact_power_less_mean(sums[b], task->bins[b], sums[SLOT_OF_TOTAL].re, task->n_valid,
                                      self->plan.geometry.padded_length);
    }
    return STATUS_OK;
}

Status device_series_powers(DeviceSeries *series, const BinRequest *requests, size_t n_requests,
                            Error *err)
{
    Part parts[MAX_LAUNCH_TASKS / 2];
    size_t n_parts = 0;
    for (const BinRequest *request = requests; request < requests + n_requests; request++) {
        for (size_t first = 0; first < request->n_bins; first += BINS_PER_TASK) {
            parts[n_parts++] = (Part){request, first};
            if (2 * n_parts < series->plan.n_launch_tasks)
                continue;
            TRY(sum_parts(series, parts, n_parts, err));
            n_parts = 0;
        }
    }
    return n_parts > 0 ? sum_parts(series, parts, n_parts, err) : STATUS_OK;
}
