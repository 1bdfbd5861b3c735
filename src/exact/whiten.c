#include "exact/whiten.h"

#include "base/memory.h"
#include "exact/grid_flatten.h"
#include "exact/zap.h"

#include <math.h>

static void set_bin(void *grid, uint32_t bin, Amplitude value)
{
    grid_set_bin(grid, bin, value);
}

typedef struct {
    Grid grid;
    Series *series;
    const Geometry *geometry;
    const SearchSettings *settings;
    const ZapList *zaps;
    const Caller *caller;
} Whitening;

static void drop_samples(Series *series)
{
    free_large(series->samples);
    series->samples = NULL;
}

static Status transform(Whitening *job, double *negligible_power, GridInput input, uint32_t length,
                        Error *err)
{
    TRY(grid_init(&job->grid, job->geometry->n_samples, length,
                  grid_best_passes(length, job->caller->vectors), job->caller, err));
    double energy;
    TRY(grid_forward(&job->grid, input, &energy, err));
    *negligible_power = NEGLIGIBLE_POWER_SHARE * energy;
    return STATUS_OK;
}

static Status flatten_by_median(Whitening *job, Error *err)
{
    const Geometry *geometry = job->geometry;
    Grid *grid = &job->grid;
    double negligible_power;
    TRY(transform(job, &negligible_power, (GridInput){.floats = job->series->samples},
                  geometry->padded_length, err));
    const float first_sample = job->series->samples[0];
    drop_samples(job->series);
    TRY(grid_flatten(grid, job->settings->box, negligible_power, err));
    TRY(zap_draw_noise(job->zaps, geometry, job->settings, first_sample, set_bin, grid, err));
    for (uint32_t k = 0; k < geometry->edge; k++) {
        set_bin(grid, k, (Amplitude){0});
        set_bin(grid, geometry->n_bins - 1 - k, (Amplitude){0});
    }
    return STATUS_OK;
}

static Status measure_curve(Whitening *job, GridGains *gains, Error *err)
{
    const RedSpectrum spectrum = red_spectrum_for(job->geometry);
    const float *samples = job->series->samples;
    const Baseline baseline = baseline_of(samples, spectrum.n_samples);
    const GridInput levelled = {
        .floats = samples, .start = baseline.start, .slope = baseline.slope};
    double negligible_power;
    TRY(transform(job, &negligible_power, levelled, spectrum.length, err));
    drop_samples(job->series);
    TRY(grid_gains_measure(gains, &job->grid, &spectrum, negligible_power, err));
    return zap_empty(job->zaps, spectrum.length, job->geometry->sample_time_s, set_bin, &job->grid,
                     err);
}

static Status flatten_by_curve(Whitening *job, Error *err)
{
    GridGains gains = {0};
    const Status status = measure_curve(job, &gains, err);
    if (status == STATUS_OK)
        grid_scale(&job->grid, &gains);
    grid_gains_free(&gains);
    return status;
}

Status whiten_series(double **whitened, Series *series, const Geometry *geometry,
                     const SearchSettings *settings, const ZapList *zaps, const Caller *caller,
                     Error *err)
{
    *whitened = NULL;
    Whitening job = {.series = series, geometry, settings, zaps, caller};
    const bool by_median = settings->noise == NOISE_RUNNING_MEDIAN;
    Status status = by_median ? flatten_by_median(&job, err) : flatten_by_curve(&job, err);
    if (status == STATUS_OK)
        status = grid_inverse(&job.grid, whitening_scale(geometry, settings->noise), whitened, err);
    grid_free(&job.grid);
    drop_samples(series);
    return status;
}

Status whiten_spectrum(Grid *grid, GridGains *gains, Series *series, const Geometry *geometry,
                       const ZapList *zaps, const Caller *caller, Error *err)
{
    Whitening job = {.series = series, geometry, NULL, zaps, caller};
    *gains = (GridGains){0};
    const Status status = measure_curve(&job, gains, err);
    *grid = job.grid;
    drop_samples(series);
    return status;
}

uint32_t whitening_length(const Geometry *geometry, const SearchSettings *settings)
{
    return settings->noise == NOISE_SMOOTH_CURVE ? red_spectrum_for(geometry).length
                                                 : geometry->padded_length;
}

double whitening_scale(const Geometry *geometry, NoiseEstimate noise)
{
    const double root = sqrt(geometry->padded_length);
    return noise == NOISE_SMOOTH_CURVE ? root / red_spectrum_for(geometry).length : 1 / root;
}
