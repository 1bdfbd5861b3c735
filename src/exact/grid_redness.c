#include "exact/grid_redness.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <stdlib.h>

enum { TASK_BINS = 2 * WIDEST_BLOCK };

typedef struct {
    const Grid *grid;
    const RedSpectrum *spectrum;
    double negligible_power;
    GainCurve curves[2], *measured;
    const GainCurve *rough; /* Once it is known. */
    double *scratch;        /* 2 * TASK_BINS for each worker. */
} Dereddening;

static void measure_knot(void *context, size_t number, unsigned worker)
{
    const Dereddening *job = context;
    Knot *knot = &job->measured->knots[number];
    double *powers = job->scratch + worker * 2 * TASK_BINS;
    grid_powers(job->grid, powers, knot->first_bin, knot->first_bin + knot->n_bins);
    knot_measure(knot, powers, job->negligible_power, job->spectrum, job->rough,
                 powers + TASK_BINS);
}

static void scale_stretch(BinStretch bins, const double *gains)
{
    enum {
        AHEAD = 8 * GRID_PIECE,
        LINE_BINS = 4
    }; /* The pieces lie too far apart to be foreseen. */
    const ptrdiff_t step = bins.mirrored ? -1 : 1;
    const double *gain = bins.mirrored ? gains + (bins.end - bins.first - 1) : gains;
    for (size_t column = bins.first; column < bins.end; column++) {
        if (column % LINE_BINS == 0 && column + AHEAD < bins.end)
            __builtin_prefetch(bins.row + column_offset(column + AHEAD, bins.n_woven_rows), 1);
        Amplitude *bin = bins.row + column_offset(column, bins.n_woven_rows);
        const double factor = gain[step * (ptrdiff_t)(column - bins.first)];
        bin->re *= factor;
        bin->im *= factor;
    }
}

static void scale_bins(void *context, size_t task, unsigned worker)
{
    const Dereddening *job = context;
    const size_t first = task * TASK_BINS, count = MIN(TASK_BINS, job->spectrum->n_bins - first);
    double *gains = job->scratch + worker * 2 * TASK_BINS;
    for (size_t i = 0; i < count; i++)
        gains[i] = 1;
    for (size_t round = 0; round < COUNT_OF(job->curves); round++)
        gain_curve_apply(&job->curves[round], gains, first, count);
    for (size_t done = 0; done < count;) {
        const BinStretch bins = grid_bins(job->grid, first + done, first + count);
        scale_stretch(bins, gains + done);
        done += bins.end - bins.first;
    }
}

Status grid_deredden(const Grid *grid, const RedSpectrum *spectrum, double negligible_power,
                     Error *err)
{
    Knot *knots = allocate(2 * most_knots(spectrum), sizeof *knots, err);
    double *scratch = allocate_large(grid->caller.n_threads, 2 * sizeof(double) * TASK_BINS, err);
    const Status status = knots && scratch ? STATUS_OK : STATUS_NO_MEMORY;
    if (status == STATUS_OK) {
        Dereddening job = {grid, spectrum, negligible_power, .scratch = scratch};
        for (size_t round = 0; round < COUNT_OF(job.curves); round++) {
            job.measured = &job.curves[round];
            job.measured->knots = knots + round * most_knots(spectrum);
            job.rough = round > 0 ? job.curves : NULL;
            gain_curve_place_knots(job.measured, spectrum, job.rough);
            parallel_for(&grid->caller, job.measured->n_knots, measure_knot, &job);
            gain_curve_finish(job.measured, job.rough);
        }
        parallel_for(&grid->caller, (spectrum->n_bins - 1) / TASK_BINS + 1, scale_bins, &job);
    }
    free(knots);
    free_large(scratch);
    return status;
}
