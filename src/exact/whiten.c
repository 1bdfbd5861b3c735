#include "exact/whiten.h"

#include "base/memory.h"
#include "exact/grid_flatten.h"
#include "exact/zap.h"

#include <math.h>

static void set_bin(void *grid, uint32_t bin, Amplitude value)
{
    grid_set_bin(grid, bin, value);
}

static void drop_samples(Series *series)
{
    free_large(series->samples);
    series->samples = NULL;
}

static Status whiten_on_grid(double **whitened, Grid *grid, Series *series,
                             const Geometry *geometry, const SearchSettings *settings,
                             const ZapList *zaps, const Caller *caller, Error *err)
{
    const uint32_t length = geometry->padded_length;
    TRY(grid_init(grid, geometry->n_samples, length, grid_best_passes(length, caller->vectors),
                  caller, err));
    double energy;
    TRY(grid_forward(grid, (GridInput){.floats = series->samples}, &energy, err));
    const float first_sample = series->samples[0];
    drop_samples(series);

    TRY(grid_flatten(grid, settings->box, NEGLIGIBLE_POWER_SHARE * energy, err));
    TRY(zap_draw_noise(zaps, geometry, settings, first_sample, set_bin, grid, err));
    for (uint32_t k = 0; k < geometry->edge; k++) {
        set_bin(grid, k, (Amplitude){0});
        set_bin(grid, geometry->n_bins - 1 - k, (Amplitude){0});
    }
    return grid_inverse(grid, 1 / sqrt(length), whitened, err);
}

Status whiten_series(double **whitened, Series *series, const Geometry *geometry,
                     const SearchSettings *settings, const ZapList *zaps, const Caller *caller,
                     Error *err)
{
    *whitened = NULL;
    Grid grid;
    const Status status =
        whiten_on_grid(whitened, &grid, series, geometry, settings, zaps, caller, err);
    grid_free(&grid);
    drop_samples(series);
    return status;
}
