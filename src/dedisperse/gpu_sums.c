#include "dedisperse/sums.h"

#include "base/parallel.h"

#include <stdatomic.h>
#include <string.h>

extern const char embedded_dedisperse_cl[];

enum {
    /* The subbands of so many samples at a time, which a large cache can hold. */
    SUBBAND_VALUES = 6 << 20,
    SAMPLES_TALLIED_BY_A_GROUP = 1 << 14,
};

struct GpuSums {
    Kit kit;
    cl_kernel sum_subbands, sum_trials, probe_trials, tally_series;
    cl_mem kept[MAX_SERIES_BUFFERS], in_transit, subbands, shifts, tally;
    size_t n_channels;
    GpuSumsRoom room;
    /* Host memory for the driver. */
    float *fetched;
    int32_t *shifts_sent, *shifts_returned;
    DedispersionTally *found;
    /* What the tally should be. Its bits_found and bits_stored are where the counts started. */
    DedispersionTally expected;
    /* For the job under way, which uses only the numbers in these. */
    SubbandPlan plan;
    TrialRows rows;
    cl_mem series;
    size_t offset; /* Of the first row in that. */
    Part part;
    GroupShifts group;
};

uint64_t gpu_sums_bytes(size_t n_channels)
{
    return (SUBBAND_VALUES + 3 * most_shifts(n_channels)) * sizeof(int32_t) +
           2 * sizeof(DedispersionTally);
}

static Status open_on_device(void *argument, Error *err)
{
    GpuSums *self = argument;
    Kit *kit = &self->kit;
    const ProgramSource source = window_program(embedded_dedisperse_cl);
    cl_program program;
    TRY(program_prepare(&program, kit->session, &source, err));
    TRY(kit_add_kernel(&self->sum_subbands, kit, program, "sum_subbands", err));
    TRY(kit_add_kernel(&self->sum_trials, kit, program, "sum_trials", err));
    TRY(kit_add_kernel(&self->probe_trials, kit, program, "probe_trials", err));
    TRY(kit_add_kernel(&self->tally_series, kit, program, "tally_series", err));
    const size_t shifts_bytes = most_shifts(self->n_channels) * sizeof(int32_t);
    const GpuSumsRoom *room = &self->room;
    for (size_t i = 0; i < MAX_SERIES_BUFFERS && room->kept[i] > 0; i++)
        TRY(kit_add_buffer(&self->kept[i], kit, room->kept[i] * sizeof(float), NULL, err));
    if (room->in_transit > 0)
        TRY(kit_add_buffer(&self->in_transit, kit, room->in_transit * sizeof(float), NULL, err));
    TRY(kit_add_buffer(&self->subbands, kit, SUBBAND_VALUES * sizeof(int32_t), NULL, err));
    TRY(kit_add_buffer(&self->shifts, kit, shifts_bytes, NULL, err));
    TRY(kit_add_buffer(&self->tally, kit, sizeof *self->found, NULL, err));
    TRY(kit_add_host_memory((void **)&self->shifts_sent, kit, shifts_bytes, err));
    TRY(kit_add_host_memory((void **)&self->shifts_returned, kit, shifts_bytes, err));
    TRY(kit_add_host_memory((void **)&self->found, kit, sizeof *self->found, err));
    if (room->in_transit > 0)
        TRY(kit_add_host_memory((void **)&self->fetched, kit, room->in_transit * sizeof(float),
                                err));
    *self->found = self->expected;
    return kit_write(kit, self->tally, 0, self->found, sizeof *self->found, err);
}

Status gpu_sums_open(GpuSums **sums, const Window *window, const GpuSumsRoom *room, Error *err)
{
    Kit *kit;
    const Status status = kit_open(&kit, window->kit->session, sizeof(GpuSums), err);
    GpuSums *self = *sums = (GpuSums *)kit;
    TRY(status);
    self->n_channels = window->n_channels;
    self->room = *room;
    return kit_run(kit, open_on_device, err);
}

Kit *gpu_sums_kit(GpuSums *self)
{
    return &self->kit;
}

cl_mem gpu_sums_buffer(const GpuSums *self, size_t buffer)
{
    return self->kept[buffer];
}

static size_t subband_stride(const SubbandPlan *plan)
{
    return SUBBAND_VALUES / plan->n_subbands / SUBBAND_TILE * SUBBAND_TILE;
}

/* Where the part's first sample belongs in the first row. */
static int64_t own_offset(const GpuSums *self)
{
    return (int64_t)(self->offset + part_first_output(&self->part, &self->plan) -
                     self->rows.first_sample);
}

static cl_uint first_row(const GpuSums *self)
{
    return (cl_uint)(self->group.first_trial - self->rows.first_trial);
}

/* The series' samples from `first` on, counted from the part's own first, of which it has n_own. */
static Status enqueue_tile(GpuSums *self, int64_t first, size_t count, int64_t n_own, Error *err)
{
    const SubbandPlan *plan = &self->plan;
    const GroupShifts *group = &self->group;
    const Window *window = &self->part.window;
    const cl_uint stride = (cl_uint)subband_stride(plan), n_channels = (cl_uint)plan->n_channels;
    const int64_t column = (int64_t)self->part.column + (first + group->least_move) * plan->factor;
    const size_t n_sums = count + (size_t)(group->greatest_move - group->least_move);
    TRY(kit_launch(&self->kit, self->sum_subbands,
                   window_launch(n_sums * plan->factor, SUBBAND_TILE, plan->n_subbands),
                   ARGUMENTS(BUFFER(self->subbands), UINT(stride), BUFFER(window->buffer),
                             UINT((cl_uint)window->stride), UINT((cl_uint)window->width),
                             INT((cl_int)column), BUFFER(self->shifts), UINT(n_channels),
                             UINT((cl_uint)__builtin_ctz(plan->factor))),
                   err));
    return kit_launch(
        &self->kit, self->sum_trials,
        window_launch(count, BEAM_GROUP_SIZE, (group->n_trials - 1) / TRIALS_PER_ITEM + 1),
        ARGUMENTS(BUFFER(self->series), UINT((cl_uint)self->rows.stride),
                  ULONG((cl_ulong)(own_offset(self) + first)), UINT((cl_uint)count),
                  INT((cl_int)-first), INT((cl_int)(n_own - first)), BUFFER(self->subbands),
                  UINT(stride), UINT((cl_uint)-group->least_move), BUFFER(self->shifts),
                  UINT(n_channels), UINT((cl_uint)plan->n_subbands), UINT(first_row(self)),
                  UINT((cl_uint)group->first_trial), UINT((cl_uint)group->n_trials),
                  FLOAT(subband_plan_scale(plan)), BUFFER(self->tally)),
        err);
}

static Status enqueue_probes(GpuSums *self, size_t n_own, Error *err)
{
    const SubbandPlan *plan = &self->plan;
    const Window *window = &self->part.window;
    const size_t at = (self->expected.n_probes_right + 1) * (size_t)7919 % n_own;
    self->expected.n_probes_right += (unsigned)self->group.n_trials;
    return kit_launch(&self->kit, self->probe_trials, window_launch(self->group.n_trials, 1, 1),
                      ARGUMENTS(BUFFER(self->series), UINT((cl_uint)self->rows.stride),
                                ULONG((cl_ulong)own_offset(self) + at), BUFFER(window->buffer),
                                UINT((cl_uint)window->stride),
                                INT((cl_int)(self->part.column + at * plan->factor)),
                                BUFFER(self->shifts), UINT((cl_uint)plan->n_channels),
                                UINT((cl_uint)plan->n_subbands), UINT(first_row(self)),
                                UINT(plan->factor), FLOAT(subband_plan_scale(plan)),
                                BUFFER(self->tally)),
                      err);
}

static size_t shifts_bytes(const GpuSums *self)
{
    return (self->n_channels + self->group.n_trials * self->plan.n_subbands) * sizeof(int32_t);
}

static Status fill_on_device(void *argument, Error *err)
{
    GpuSums *self = argument;
    const SubbandPlan *plan = &self->plan;
    const Part *part = &self->part;
    TRY(kit_write(&self->kit, self->shifts, 0, self->shifts_sent, shifts_bytes(self), err));
    /* For the tally, the series go on at both ends for as long as any channel has a sample. */
    const int64_t n_own = (int64_t)part_output_count(part, plan);
    const int64_t begin = part->first == 0 ? -(plan->latest / plan->factor + 1) : 0;
    const int64_t end = part->is_last ? n_own + 1 - self->group.least_move : n_own;
    const int64_t longest =
        (int64_t)(subband_stride(plan) - SUBBAND_TILE * (2 * plan->widest_move / SUBBAND_TILE + 1));
    for (int64_t first = begin; first < end; first += longest)
        TRY(enqueue_tile(self, first, (size_t)MIN(longest, end - first), n_own, err));
    if (n_own > 0)
        TRY(enqueue_probes(self, (size_t)n_own, err));
    TRY(kit_read(&self->kit, self->shifts_returned, self->shifts, 0, shifts_bytes(self), NULL,
                 err));
    return kit_fetch(&self->kit, self->found, self->tally, 0, sizeof *self->found, err);
}

static Status fill(GpuSums *self, const TrialRows *rows, cl_mem series, size_t offset,
                   const Part *part, Error *err)
{
    self->series = series;
    self->offset = offset;
    self->plan = *rows->plan;
    self->rows = *rows;
    self->part = *part;
    self->group.shifts = self->shifts_sent;
    for (size_t row = 0; row < rows->n_trials; row += self->group.n_trials) {
        subband_shifts_fill(&self->group, rows->plan, rows->first_trial + row,
                            rows->first_trial + rows->n_trials);
        TRY(kit_run(&self->kit, fill_on_device, err));
        if (memcmp(self->shifts_sent, self->shifts_returned, shifts_bytes(self)) != 0)
            return wrong_numbers(err, "the delays were altered");
        if (self->found->n_probes_right != self->expected.n_probes_right)
            return wrong_numbers(err, "a dedispersed sample is not the sum of its channels");
    }
    for (size_t row = 0; part->is_last && row < rows->n_trials; row++)
        self->expected.weighted_levels +=
            ROW_WEIGHT(rows->first_trial + row) * (uint32_t)part->total;
    return STATUS_OK;
}

Status gpu_sums_keep(GpuSums *self, const KeptRows *kept, const Part *part, Error *err)
{
    return fill(self, &kept->rows, self->kept[kept->buffer], kept->offset, part, err);
}

static Status fetch_from_device(void *argument, Error *err)
{
    GpuSums *self = argument;
    return kit_fetch(&self->kit, self->fetched, self->in_transit, 0,
                     self->rows.n_trials * self->rows.stride * sizeof(float), err);
}

typedef struct {
    const float *from;
    float *const *to;
    size_t offset, count;
    atomic_uint bits;
} Delivery;

static void deliver_row(void *context, size_t row, unsigned worker)
{
    (void)worker;
    Delivery *delivery = context;
    const float *from = delivery->from + row * delivery->count;
    memcpy(delivery->to[row] + delivery->offset, from, delivery->count * sizeof *from);
    uint32_t total = 0;
    for (size_t i = 0; i < delivery->count; i++) {
        uint32_t bits;
        memcpy(&bits, from + i, sizeof bits);
        total += bits;
    }
    delivery->bits += total;
}

Status gpu_sums_fill(GpuSums *self, float *const *samples, const TrialRows *rows, const Part *part,
                     const Caller *caller, Error *err)
{
    enum { COPIERS = 8 };
    const Caller copiers = caller_with_at_most(caller, COPIERS);
    TrialRows some = {rows->plan, .first_sample = part_first_output(part, rows->plan),
                      .stride = part_output_count(part, rows->plan)};
    for (size_t row = 0; row < rows->n_trials; row += some.n_trials) {
        some.first_trial = rows->first_trial + row;
        some.n_trials = MIN(self->room.in_transit / MAX(some.stride, 1), rows->n_trials - row);
        const uint32_t bits_before = self->found->bits_stored;
        TRY(fill(self, &some, self->in_transit, 0, part, err));
        if (some.stride > 0)
            TRY(kit_run(&self->kit, fetch_from_device, err));
        Delivery delivery = {self->fetched, samples + row,
                             (size_t)(some.first_sample - rows->first_sample), some.stride, 0};
        parallel_for(&copiers, some.n_trials, deliver_row, &delivery);
        if (delivery.bits != self->found->bits_stored - bits_before)
            return wrong_numbers(err, "the dedispersed series did not arrive as they were made");
        self->expected.bits_stored += delivery.bits;
    }
    return STATUS_OK;
}

Status gpu_sums_check_sweep(const GpuSums *self, Error *err)
{
    if (self->found->weighted_levels != self->expected.weighted_levels)
        return wrong_numbers(err, "the dedispersed series do not hold all of the channels");
    return STATUS_OK;
}

void gpu_sums_begin_keeping(GpuSums *self)
{
    self->expected.bits_stored = self->found->bits_stored;
}

static Status tally_on_device(void *argument, Error *err)
{
    GpuSums *self = argument;
    TRY(kit_launch(
        &self->kit, self->tally_series,
        window_launch(self->rows.stride, SAMPLES_TALLIED_BY_A_GROUP, self->rows.n_trials),
        ARGUMENTS(BUFFER(self->series), UINT((cl_uint)self->rows.stride), ULONG(self->offset),
                  BUFFER(self->tally)),
        err));
    return kit_fetch(&self->kit, self->found, self->tally, 0, sizeof *self->found, err);
}

Status gpu_sums_check_kept(GpuSums *self, const KeptRows *kept, size_t count, Error *err)
{
    self->expected.bits_found = self->found->bits_found;
    for (size_t i = 0; i < count; i++) {
        self->rows = kept[i].rows;
        self->series = self->kept[kept[i].buffer];
        self->offset = kept[i].offset;
        TRY(kit_run(&self->kit, tally_on_device, err));
    }
    if (self->found->bits_found - self->expected.bits_found !=
        self->found->bits_stored - self->expected.bits_stored)
        return wrong_numbers(err, "the dedispersed series are not as they were stored");
    return STATUS_OK;
}

void gpu_sums_close(GpuSums *self)
{
    kit_close((Kit *)self);
}
