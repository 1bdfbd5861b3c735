#include "exact/gpu/workshop.h"

#include "base/memory.h"
#include "exact/roots.h"
#include "os/clock.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)FINE_ROOT_COUNT == (int)FINE_ROOTS, "the kernels read the host's tables");
_Static_assert(PICK_BINS + 1 == N_EXACT_KERNELS, "every kernel is counted");

extern const char embedded_exact_records_cl[], embedded_delay_cl[], embedded_exact_fft_cl[],
    embedded_exact_flatten_cl[], embedded_exact_series_cl[];

static const ProgramSource source = {.texts = {"#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
                                               embedded_exact_records_cl, embedded_delay_cl,
                                               embedded_exact_fft_cl, embedded_exact_flatten_cl,
                                               embedded_exact_series_cl}};

static const char *const kernel_names[N_EXACT_KERNELS] = {
    "level_series",  "fft_pass",   "pair_bins",       "running_medians",
    "measure_knots", "scale_bins", "finish_series",   "narrow_series",
    "sum_bins",      "add_blocks", "resample_series", "pick_bins"};

static size_t root_bytes(uint32_t order)
{
    return (FINE_ROOTS + order / FINE_ROOTS + 1) * sizeof(Amplitude);
}

/* Every knot of both curves is measured twice. */
static size_t knot_bytes(const ExactPlan *plan)
{
    return 4 * (plan->most_knots + 1) * sizeof(DeviceKnot);
}

static size_t upload_bytes(const ExactPlan *plan)
{
    return plan->uploads ? plan->geometry.n_samples * sizeof(float) : 0;
}

uint64_t workshop_bytes(const ExactPlan *plan)
{
    return 2 * ((uint64_t)plan->work_bytes + sizeof(Crossing) + knot_bytes(plan) +
                plan->table_bytes) +
           upload_bytes(plan) + root_bytes(2 * plan->length) +
           root_bytes(2 * plan->geometry.padded_length) + plan->geometry.n_samples * sizeof(double);
}

static Status add_roots(cl_mem *buffer, Kit *kit, uint32_t order, Error *err)
{
    Amplitude *roots = allocate(root_bytes(order), 1, err);
    if (!roots)
        return STATUS_NO_MEMORY;
    for (uint32_t k = 0; k < FINE_ROOTS; k++)
        roots[k] = unit_root(k, order);
    for (uint32_t k = 0; k < order; k += FINE_ROOTS)
        roots[FINE_ROOTS + k / FINE_ROOTS] = unit_root(k, order);
    const Status status = kit_add_buffer(buffer, kit, root_bytes(order), roots, err);
    free(roots);
    return status;
}

static Status add_buffers(DeviceSeries *self, Error *err)
{
    Kit *kit = &self->kit;
    const ExactPlan *plan = &self->plan;
    const struct {
        cl_mem *buffer;
        size_t size;
    } buffers[] = {
        {&self->data, plan->work_bytes},
        {&self->spare, plan->work_bytes},
        {&self->on_device.samples, plan->geometry.n_samples * sizeof(double)},
        {&self->on_device.reports, sizeof self->crossing->reports[0]},
        {&self->on_device.tables, plan->table_bytes},
        {&self->on_device.knots, knot_bytes(plan)},
        {&self->on_device.tasks, sizeof self->crossing->tasks},
        {&self->on_device.sums, sizeof self->crossing->sums},
        {&self->on_device.checksum, sizeof self->checksum},
    };
    for (size_t b = 0; b < COUNT_OF(buffers); b++)
        TRY(kit_add_buffer(buffers[b].buffer, kit, buffers[b].size, NULL, err));
    TRY(add_roots(&self->on_device.fft_roots, kit, 2 * plan->length, err));
    TRY(add_roots(&self->on_device.bin_roots, kit, 2 * plan->geometry.padded_length, err));
    return kit_add_buffer(&self->on_device.sines, kit, sizeof sine_table, sine_table, err);
}

/* In one piece, since each takes a driver milliseconds. */
static Status add_host_memory(DeviceSeries *self, Error *err)
{
    const ExactPlan *plan = &self->plan;
    const size_t knots = sizeof(Crossing), tables = knots + knot_bytes(plan);
    const size_t samples = tables + plan->table_bytes;
    void *memory;
    TRY(kit_add_host_memory(&memory, &self->kit, samples + upload_bytes(plan), err));
    self->crossing = memory;
    self->crossing_knots = (DeviceKnot *)((char *)memory + knots);
    self->crossing_tables = (char *)memory + tables;
    self->crossing_samples = (float *)((char *)memory + samples);
    return STATUS_OK;
}

static Status open_on_device(void *argument, Error *err)
{
    DeviceSeries *self = argument;
    cl_program program;
    TRY(program_prepare(&program, self->kit.session, &source, err));
    for (size_t k = 0; k < N_EXACT_KERNELS; k++) {
        self->times[k].name = kernel_names[k];
        TRY(kit_add_kernel(&self->kernels[k], &self->kit, program, kernel_names[k], err));
    }
    TRY(add_buffers(self, err));
    return add_host_memory(self, err);
}

static void release_more(Kit *kit)
{
    DeviceSeries *self = (DeviceSeries *)kit;
    CL_RELEASE(kit->session, Event, self->arrival);
    free_large(self->downloaded);
    self->downloaded = NULL;
}

Status device_series_open(DeviceSeries **series, Session *session, const ExactPlan *plan,
                          Error *err)
{
    *series = NULL;
    Kit *kit;
    TRY(kit_open(&kit, session,
                 sizeof(DeviceSeries) + 2 * plan->most_knots * sizeof(Knot) + plan->table_bytes,
                 err));
    kit->release_more = release_more;
    DeviceSeries *self = (DeviceSeries *)kit;
    self->plan = *plan;
    const Status status = workshop_run(self, open_on_device, err);
    if (status == STATUS_OK)
        *series = self;
    else
        device_series_close(self);
    return status;
}

void device_series_close(DeviceSeries *series)
{
    if (!series)
        return;
    if (series->has_failed && !guard_is_lost(series->kit.session->guard))
        program_forget_source(series->kit.session, &source);
    kit_close(&series->kit);
}

Kit *device_series_kit(DeviceSeries *series)
{
    return &series->kit;
}

const ExactPlan *device_series_plan(const DeviceSeries *series)
{
    return &series->plan;
}

bool device_series_has_failed(const DeviceSeries *series)
{
    return series->has_failed;
}

const KernelTime *device_series_time_kernels(DeviceSeries *series)
{
    series->times_kernels = true;
    return series->times;
}

Status workshop_run(DeviceSeries *series, GuardedJob job, Error *err)
{
    const Status status = kit_run(&series->kit, job, err);
    series->has_failed |= status != STATUS_OK && status != STATUS_NO_MEMORY;
    return status;
}

Status workshop_reject(DeviceSeries *series, const char *what, Error *err)
{
    series->has_failed = true;
    return fail(err, STATUS_WRONG_ANSWER, "it returned wrong numbers in double precision (%s)",
                what);
}

Status workshop_launch(DeviceSeries *series, ExactKernel kernel, size_t n_groups, size_t n_rows,
                       const Argument *arguments, size_t n_arguments, Error *err)
{
    const Session *session = series->kit.session;
    if (series->times_kernels)
        TRY(CL(session->cl, err, Finish, session->queue));
    const double started_s = series->times_kernels ? clock_monotonic_s() : 0;
    TRY(kit_launch(&series->kit, series->kernels[kernel],
                   (Launch){EXACT_GROUP_SIZE, n_groups, n_rows}, arguments, n_arguments, err));
    if (!series->times_kernels)
        return STATUS_OK;
    TRY(CL(session->cl, err, Finish, session->queue));
    series->times[kernel].seconds += clock_monotonic_s() - started_s;
    series->times[kernel].n_launches++;
    return STATUS_OK;
}

static uint32_t word_checksum(const void *words, uint32_t place)
{
    uint32_t word;
    memcpy(&word, (const char *)words + place * sizeof word, sizeof word);
    return WORD_CHECKSUM(word, place);
}

uint32_t words_checksum(const void *words, size_t n_bytes)
{
    enum { BURST = 16 }; /* Compilers make vector code of a loop with a fixed count. */
    const uint32_t n_words = (uint32_t)(n_bytes / sizeof(uint32_t));
    uint32_t lanes[BURST] = {0}, checksum = 0, place = 0;
    for (; place + BURST <= n_words; place += BURST) {
        uint32_t burst[BURST];
        memcpy(burst, (const char *)words + place * sizeof *burst, sizeof burst);
        for (uint32_t lane = 0; lane < BURST; lane++)
            lanes[lane] += WORD_CHECKSUM(burst[lane], place + lane);
    }
    for (uint32_t lane = 0; lane < BURST; lane++)
        checksum += lanes[lane] + (place + lane < n_words ? word_checksum(words, place + lane) : 0);
    return checksum;
}
