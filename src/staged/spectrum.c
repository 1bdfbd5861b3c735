#include "staged/spectrum.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/grid.h"

#include <math.h>

enum { TASK_BINS = 1 << 16 };

typedef struct {
    Grid grid;
    Phasor *spectrum;
    size_t n_bins;
    double scale;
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
        const double im_scale = stretch.mirrored ? -job->scale : job->scale;
        for (size_t i = stretch.first; i < stretch.end; i++) {
            const size_t column = stretch.mirrored ? stretch.first + stretch.end - 1 - i : i;
            const Amplitude value = stretch.row[column_offset(column, stretch.n_woven_rows)];
            job->spectrum[bin++] =
                (Phasor){rounded(value.re * job->scale), rounded(value.im * im_scale)};
        }
    }
}

Status staged_spectrum(Phasor **spectrum, const double *samples, const Geometry *geometry,
                       const StagedPlan *plan, const Caller *caller, Error *err)
{
    Copying job = {.n_bins = plan->n_bins, .scale = 1 / sqrt(geometry->padded_length)};
    double energy;
    Status status = grid_init(&job.grid, geometry->n_samples, plan->length,
                              grid_best_passes(plan->length, caller->vectors), caller, err);
    if (status == STATUS_OK)
        status = grid_forward(&job.grid, (GridInput){.doubles = samples}, &energy, err);
    if (status == STATUS_OK && !(job.spectrum = allocate_large(job.n_bins, sizeof(Phasor), err)))
        status = STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        parallel_for(caller, (job.n_bins + TASK_BINS - 1) / TASK_BINS, copy_bins, &job);
    grid_free(&job.grid);
    *spectrum = job.spectrum;
    return status;
}
