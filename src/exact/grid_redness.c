#include "exact/grid_redness.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/loops.h"

#include <stdlib.h>

enum { MOST_KNOT_BINS = 2 * WIDEST_BLOCK, TASK_BINS = 1 << 15, RUN_BINS = 1024 };

typedef struct {
    const Grid *grid;
    const RedSpectrum *spectrum;
    double negligible_power;
    GainCurve *measured;
    const GainCurve *rough; /* Once it is known. */
    double *scratch;        /* 2 * MOST_KNOT_BINS for each worker. */
} Measuring;

static void measure_knot(void *context, size_t number, unsigned worker)
{
    const Measuring *job = context;
    Knot *knot = &job->measured->knots[number];
    double *powers = job->scratch + (size_t)worker * 2 * MOST_KNOT_BINS;
    grid_powers(job->grid, powers, knot->first_bin, knot->first_bin + knot->n_bins);
    knot_measure(knot, powers, job->negligible_power, job->spectrum, job->rough,
                 powers + MOST_KNOT_BINS);
}

Status grid_gains_measure(GridGains *gains, const Grid *grid, const RedSpectrum *spectrum,
                          double negligible_power, Error *err)
{
    Knot *knots = allocate(COUNT_OF(gains->curves) * most_knots(spectrum), sizeof *knots, err);
    *gains = (GridGains){.curves[0].knots = knots};
    if (!knots)
        return STATUS_NO_MEMORY;
    Measuring job = {grid, spectrum, negligible_power,
                     .scratch = allocate_large(grid->caller.n_threads,
                                               2 * sizeof(double) * MOST_KNOT_BINS, err)};
    if (!job.scratch)
        return STATUS_NO_MEMORY;
    for (size_t round = 0; round < COUNT_OF(gains->curves); round++) {
        job.measured = &gains->curves[round];
        job.measured->knots = knots + round * most_knots(spectrum);
        job.rough = round > 0 ? gains->curves : NULL;
        gain_curve_place_knots(job.measured, spectrum, job.rough);
        parallel_for(&grid->caller, job.measured->n_knots, measure_knot, &job);
        gain_curve_finish(job.measured, job.rough);
    }
    free_large(job.scratch);
    return STATUS_OK;
}

void grid_gains_free(GridGains *gains)
{
    free(gains->curves[0].knots);
    *gains = (GridGains){0};
}

typedef struct {
    const Grid *grid;
    const GridGains *gains;
    size_t n_bins;
    float *parts; /* NULL to scale in place. */
} Scaling;

static void scale_bins(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const Scaling *job = context;
    const GainCurve *curves = job->gains->curves;
    const ExactLoops *loops = exact_loops(job->grid->caller.vectors);
    const size_t end = MIN((task + 1) * TASK_BINS, job->n_bins);
    for (size_t first = task * TASK_BINS, count; first < end; first += count) {
        const BinStretch bins = grid_bins(job->grid, first, MIN(first + RUN_BINS, end));
        count = bins.end - bins.first;
        double gains[RUN_BINS];
        for (size_t i = 0; i < RUN_BINS; i++)
            gains[i] = 1;
        for (size_t round = 0; curves->knots && round < COUNT_OF(job->gains->curves); round++)
            gain_curve_apply(&curves[round], gains, first, count);
        if (job->parts)
            loops->scale_and_round(job->parts + 2 * first, bins, gains);
        else
            loops->scale(bins, gains);
    }
}

static void run_scaling(Scaling job)
{
    parallel_for(&job.grid->caller, (job.n_bins + TASK_BINS - 1) / TASK_BINS, scale_bins, &job);
}

void grid_scale(const Grid *grid, const GridGains *gains)
{
    run_scaling((Scaling){grid, gains, grid->length / 2 + 1, NULL});
}

void grid_scale_and_round(float *parts, size_t n_bins, const Grid *grid, const GridGains *gains)
{
    run_scaling((Scaling){grid, gains, n_bins, parts});
}
