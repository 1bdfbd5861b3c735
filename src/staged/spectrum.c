#include "staged/spectrum.h"

#include "base/memory.h"
#include "exact/whiten.h"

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
    Grid grid;
    GridGains gains;
    *spectrum = NULL;
    Status status = whiten_spectrum(&grid, &gains, series, geometry, zaps, caller, err);
    if (status == STATUS_OK && grid.length != plan->length) {
        grid_scale(&grid, &gains);
        grid_gains_free(&gains);
        status = change_length(&grid, plan->length, caller, err);
    }
    if (status == STATUS_OK && !(*spectrum = allocate_large(plan->n_bins, sizeof(Phasor), err)))
        status = STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        grid_scale_and_round((float *)*spectrum, plan->n_bins, &grid, &gains);
    grid_gains_free(&gains);
    grid_free(&grid);
    return status;
}
