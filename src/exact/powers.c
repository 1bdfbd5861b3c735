#include "exact/powers.h"

#include "base/memory.h"

#include <fftw3.h>

Status exact_bin_powers(double *powers, const uint32_t *bins, size_t n_bins, const double *samples,
                        const Resampler *resampler, const Geometry *geometry, Error *err)
{
    double *spectrum;
    TRY(exact_spectrum(&spectrum, samples, resampler, geometry, err));
    for (size_t i = 0; i < n_bins; i++)
        powers[i] = spectrum[bins[i]];
    free_large(spectrum);
    return STATUS_OK;
}

Status exact_spectrum(double **powers, const double *samples, const Resampler *resampler,
                      const Geometry *geometry, Error *err)
{
    const uint32_t length = geometry->padded_length;
    double *data = allocate_large(geometry->n_bins, sizeof(fftw_complex), err);
    if (!data)
        return STATUS_NO_MEMORY;
    resample_centred(data, length, samples, resampler);
    fftw_make_planner_thread_safe();
    fftw_plan plan = fftw_plan_dft_r2c_1d((int)length, data, (fftw_complex *)data, FFTW_ESTIMATE);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    data[0] = 0;
    for (size_t k = 1; k < geometry->n_bins; k++)
        data[k] = (data[2 * k] * data[2 * k] + data[2 * k + 1] * data[2 * k + 1]) / length;
    *powers = data;
    return STATUS_OK;
}
