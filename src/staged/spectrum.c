#include "staged/spectrum.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/whiten.h"

#include <math.h>

enum { TASK_BINS = 1 << 16 };

typedef struct {
    Grid grid;
    Phasor *spectrum;
    size_t n_bins;
} Copying;

/* The limit keeps every later sum of powers finite. */
static float rounded(double value)
{
    const double whole = 0x1.8p42, limit = 1e6;
    if (!(fabs(value) < limit))
        value = value > 0 ? limit : -limit;
    return (float)((value + whole) - whole);
}

/* Goes through the columns in rising order, and asks for them early: the pieces lie too far apart
 * for the processor to foresee. */
static void copy_stretch(Phasor *bins, BinStretch stretch)
{
    enum { AHEAD = 8 * GRID_PIECE, LINE_BINS = 4 };
    const ptrdiff_t step = stretch.mirrored ? -1 : 1;
    Phasor *first = stretch.mirrored ? bins + (stretch.end - stretch.first - 1) : bins;
    for (size_t column = stretch.first; column < stretch.end; column++) {
        if (column % LINE_BINS == 0 && column + AHEAD < stretch.end)
            __builtin_prefetch(stretch.row + column_offset(column + AHEAD, stretch.n_woven_rows));
        const Amplitude value = stretch.row[column_offset(column, stretch.n_woven_rows)];
        first[step * (ptrdiff_t)(column - stretch.first)] =
            (Phasor){rounded(value.re), rounded(value.im * (double)step)};
    }
}

static void copy_bins(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const Copying *job = context;
    const size_t end = MIN((task + 1) * TASK_BINS, job->n_bins);
    for (size_t bin = task * TASK_BINS; bin < end;) {
        const BinStretch stretch = grid_bins(&job->grid, bin, end);
        copy_stretch(job->spectrum + bin, stretch);
        bin += stretch.end - stretch.first;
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
