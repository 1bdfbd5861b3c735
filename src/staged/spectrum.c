#include "staged/spectrum.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/whiten.h"

enum { TASK_BINS = 1 << 16 };

typedef struct {
    Grid grid;
    Phasor *spectrum;
    size_t n_bins;
} Copying;

/* The limit keeps every later sum of powers finite. */
static float rounded(double value)
{
    const double whole = 0x1.8p42;
    return (float)((MIN(MAX(value, -1e6), 1e6) + whole) - whole);
}

static void copy_bins(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const Copying *job = context;
    const size_t end = MIN((task + 1) * TASK_BINS, job->n_bins);
    for (size_t bin = task * TASK_BINS; bin < end;) {
        const BinStretch stretch = grid_bins(&job->grid, bin, end);
        const double im_sign = stretch.mirrored ? -1 : 1;
        for (size_t i = stretch.first; i < stretch.end; i++) {
            const size_t column = stretch.mirrored ? stretch.first + stretch.end - 1 - i : i;
            const Amplitude value = stretch.row[column_offset(column, stretch.n_woven_rows)];
            job->spectrum[bin++] = (Phasor){rounded(value.re), rounded(value.im * im_sign)};
        }
    }
}

/* Whitening takes a length that may be half as long again as the series. */
static Status change_length(Grid *grid, uint32_t length, const Caller *caller, Error *err)
{
    const uint32_t n_samples = (uint32_t)grid->n_samples;
    double *samples, energy;
    TRY(grid_inverse(grid, 1 / (double)grid->length, &samples, err));
    grid_free(grid);
    Status status =
        grid_init(grid, n_samples, length, grid_best_passes(length, caller->vectors), caller, err);
    if (status == STATUS_OK)
        status = grid_forward(grid, (GridInput){.doubles = samples}, &energy, err);
    free_large(samples);
    return status;
}

Status staged_spectrum(Phasor **spectrum, Series *series, const ZapList *zaps,
                       const Geometry *geometry, const StagedPlan *plan, const Caller *caller,
                       Error *err)
{
    Copying job = {.n_bins = plan->n_bins};
    Status status = whiten_spectrum(&job.grid, series, geometry, zaps, caller, err);
    if (status == STATUS_OK && job.grid.length != plan->length)
        status = change_length(&job.grid, plan->length, caller, err);
    if (status == STATUS_OK && !(job.spectrum = allocate_large(job.n_bins, sizeof(Phasor), err)))
        status = STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        parallel_for(caller, (job.n_bins + TASK_BINS - 1) / TASK_BINS, copy_bins, &job);
    grid_free(&job.grid);
    *spectrum = job.spectrum;
    return status;
}
