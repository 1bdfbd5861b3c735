#include "exact/whiten.h"

#include "base/memory.h"
#include "exact/zap.h"

#include <fftw3.h>
#include <math.h>

static void store_noise(void *bins, uint32_t bin, Amplitude noise)
{
    ((Amplitude *)bins)[bin] = noise;
}

static void run_once(fftw_plan plan)
{
    fftw_execute(plan);
    fftw_destroy_plan(plan);
}

Status whiten_series(double **whitened, Series *series, const Geometry *geometry,
                     const SearchSettings *settings, const ZapList *zaps, unsigned n_threads,
                     Error *err)
{
    (void)n_threads;
    const uint32_t n_bins = geometry->n_bins, n_samples = geometry->n_samples;
    const int length = (int)geometry->padded_length;
    double *data = allocate_large(n_bins, sizeof(Amplitude), err);
    double *scratch = allocate_large(n_bins, 3 * sizeof(double), err);
    Status status = data && scratch ? STATUS_OK : STATUS_NO_MEMORY;
    if (status == STATUS_OK) {
        double energy = 0;
        for (size_t i = 0; i < 2 * (size_t)n_bins; i++) {
            data[i] = i < n_samples ? series->samples[i] : 0;
            energy += data[i] * data[i];
        }
        fftw_make_planner_thread_safe();
        run_once(fftw_plan_dft_r2c_1d(length, data, (fftw_complex *)data, FFTW_ESTIMATE));
        Amplitude *bins = (Amplitude *)data;
        flatten_spectrum_plain(bins, n_bins, settings->box, NEGLIGIBLE_POWER_SHARE * energy,
                               scratch);
        status =
            zap_draw_noise(zaps, geometry, settings, series->samples[0], store_noise, bins, err);
        for (uint32_t k = 0; k < geometry->edge; k++)
            bins[k] = bins[n_bins - 1 - k] = (Amplitude){0};
        run_once(fftw_plan_dft_c2r_1d(length, (fftw_complex *)data, data, FFTW_ESTIMATE));
        for (uint32_t i = 0; i < n_samples; i++)
            data[i] /= sqrt(length);
    }
    free_large(scratch);
    free_large(series->samples);
    series->samples = NULL;
    if (status != STATUS_OK)
        free_large(data);
    *whitened = status == STATUS_OK ? data : NULL;
    return status;
}
