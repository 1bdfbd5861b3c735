#include "fold/sums.h"

#include <string.h>

extern const char embedded_fold_cl[];

enum {
    LAUNCH_RUNS = 4096,
    MOST_SUMS = (MAX_FOLD_SLICES + 2) * (MAX_FOLD_BANDS + 1) * FOLD_BINS + 1,
};

struct GpuFolder {
    Kit kit;
    cl_kernel kernel;
    cl_mem sums, delays, runs;
    size_t n_channels;
    /* Host memory for the driver. */
    int32_t *host_sums, *delays_sent, *delays_returned;
    FoldRun *host_runs;
    /* For the launch under way. */
    Part part;
    size_t n_runs, n_bands, n_sums;
};

uint64_t gpu_folder_bytes(size_t n_channels)
{
    return (2 * MOST_SUMS + 3 * n_channels) * sizeof(int32_t) + 2 * sizeof(FoldRun) * LAUNCH_RUNS;
}

static Status open_on_device(void *argument, Error *err)
{
    GpuFolder *self = argument;
    Kit *kit = &self->kit;
    const ProgramSource source = window_program(embedded_fold_cl);
    const size_t delays_bytes = self->n_channels * sizeof(int32_t);
    cl_program program;
    TRY(program_prepare(&program, kit->session, &source, err));
    TRY(kit_add_kernel(&self->kernel, kit, program, "fold_runs", err));
    TRY(kit_add_buffer(&self->sums, kit, MOST_SUMS * sizeof(int32_t), NULL, err));
    TRY(kit_add_buffer(&self->delays, kit, delays_bytes, NULL, err));
    TRY(kit_add_buffer(&self->runs, kit, LAUNCH_RUNS * sizeof(FoldRun), NULL, err));
    TRY(kit_add_host_memory((void **)&self->host_sums, kit, MOST_SUMS * sizeof(int32_t), err));
    TRY(kit_add_host_memory((void **)&self->delays_sent, kit, delays_bytes, err));
    TRY(kit_add_host_memory((void **)&self->delays_returned, kit, delays_bytes, err));
    return kit_add_host_memory((void **)&self->host_runs, kit, LAUNCH_RUNS * sizeof(FoldRun), err);
}

Status gpu_folder_open(GpuFolder **folder, const Window *window, Error *err)
{
    Kit *kit;
    const Status status = kit_open(&kit, window->kit->session, sizeof(GpuFolder), err);
    *folder = (GpuFolder *)kit;
    TRY(status);
    (*folder)->n_channels = window->n_channels;
    return kit_run(kit, open_on_device, err);
}

static Status fold_on_device(void *argument, Error *err)
{
    GpuFolder *self = argument;
    Kit *kit = &self->kit;
    const Part *part = &self->part;
    const size_t sums_bytes = (self->n_sums + 1) * sizeof(int32_t);
    const size_t delays_bytes = self->n_channels * sizeof(int32_t);
    memset(self->host_sums, 0, sums_bytes);
    TRY(kit_write(kit, self->sums, 0, self->host_sums, sums_bytes, err));
    TRY(kit_write(kit, self->delays, 0, self->delays_sent, delays_bytes, err));
    TRY(kit_write(kit, self->runs, 0, self->host_runs, self->n_runs * sizeof(FoldRun), err));
    TRY(kit_launch(kit, self->kernel, window_launch(self->n_runs, 1, self->n_bands),
                   ARGUMENTS(BUFFER(self->sums), UINT((cl_uint)self->n_sums),
                             BUFFER(part->window.buffer), UINT((cl_uint)part->window.stride),
                             UINT((cl_uint)part->column), UINT((cl_uint)part->count),
                             BUFFER(self->delays), UINT((cl_uint)self->n_channels),
                             BUFFER(self->runs)),
                   err));
    TRY(kit_read(kit, self->delays_returned, self->delays, 0, delays_bytes, NULL, err));
    return kit_fetch(kit, self->host_sums, self->sums, 0, sums_bytes, err);
}

/* As many runs from *at on as one launch takes. Only the planes that they touch go back and forth.
 */
static Status fold_some_runs(GpuFolder *self, FoldSums *sums, int64_t *at, int64_t end, Error *err)
{
    const FoldCube *cube = sums->cube;
    const int64_t origin = (int64_t)self->part.first;
    const uint32_t first_plane = fold_cube_run(cube, *at, origin).plane;
    for (self->n_runs = 0; self->n_runs < LAUNCH_RUNS && *at < end; self->n_runs++) {
        FoldRun run = fold_cube_run(cube, *at, origin);
        *at = origin + run.first + run.length;
        run.plane -= first_plane;
        self->host_runs[self->n_runs] = run;
        self->n_sums = (run.plane + 1) * fold_plane_size(cube);
    }
    TRY(kit_run(&self->kit, fold_on_device, err));
    if (memcmp(self->delays_returned, cube->channel_delays, self->n_channels * sizeof(int32_t)) !=
        0)
        return wrong_numbers(err, "the delays were altered");
    int64_t *totals = sums->totals + first_plane * fold_plane_size(cube);
    for (size_t i = 0; i < self->n_sums; i++)
        totals[i] += self->host_sums[i];
    sums->bin_total += (uint32_t)self->host_sums[self->n_sums];
    return STATUS_OK;
}

static Status check_sums(const FoldSums *sums, int64_t total, Error *err)
{
    const FoldCube *cube = sums->cube;
    int64_t folded = 0, steady = 0;
    for (size_t row = 0; row < (size_t)(cube->n_slices + 2) * (cube->n_bands + 1); row++) {
        int64_t sum = 0;
        for (size_t bin = 0; bin < FOLD_BINS; bin++)
            sum += sums->totals[row * FOLD_BINS + bin];
        *(row % (cube->n_bands + 1) < cube->n_bands ? &folded : &steady) += sum;
    }
    if (folded != total || steady != total)
        return wrong_numbers(err, "a fold does not hold all of the channels");
    uint32_t bin_total = 0;
    for (uint32_t i = 0; i < cube->n_slices * FOLD_BINS; i++)
        bin_total +=
            i % FOLD_BINS * ((uint32_t)cube->folded.counts[i] + (uint32_t)cube->steady.counts[i]);
    return sums->bin_total == bin_total * cube->n_bands
               ? STATUS_OK
               : wrong_numbers(err, "a fold's phases are off");
}

Status fold_on_gpu(GpuFolder *self, FoldSums *sums, const Part *part, Error *err)
{
    const FoldCube *cube = sums->cube;
    self->part = *part;
    self->n_bands = cube->n_bands;
    memcpy(self->delays_sent, cube->channel_delays, self->n_channels * sizeof(int32_t));
    const SampleRange range = fold_range_of(cube, part);
    for (int64_t at = range.first; at < range.end;)
        TRY(fold_some_runs(self, sums, &at, range.end, err));
    return part->is_last ? check_sums(sums, part->total, err) : STATUS_OK;
}

void gpu_folder_close(GpuFolder *folder)
{
    kit_close((Kit *)folder);
}
