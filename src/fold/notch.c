#include "fold/notch.h"

#include <gsl/gsl_fft_complex.h>
#include <math.h>

/* In Z. Noise has 2. */
static const double HARMFUL_LEAK = 4, NEGLIGIBLE_LEAK = 0.05;
/* A pulsar can do without a few high harmonics, but perhaps not without a low one. */
enum { SPARED_HARMONICS = 4, SPARED_TURNS = 1 };

/* leaks[k] gets what may come at k turns over the observation, modulo the number of slices. Returns
 * the largest. */
static double predict_leaks(double *leaks, const FoldCube *cube, const Lines *lines, double low_hz,
                            double high_hz)
{
    const double duration_s = fold_cube_duration_s(cube), slice_s = duration_s / cube->n_slices;
    const double orbit_turns = (high_hz - low_hz) * duration_s;
    const size_t width = (size_t)fmin(orbit_turns + lines->bin_hz * duration_s + 3, cube->n_slices);
    double largest = 0;
    for (const LineBin *bin = lines->bins; bin < lines->bins + lines->n_bins; bin++) {
        const double angle = PI * slice_s * MAX(low_hz - bin->hz, bin->hz - high_hz);
        const double leak = bin->z / (angle > 1 ? angle * angle : 1) / (1 + orbit_turns);
        if (leak < NEGLIGIBLE_LEAK)
            continue;
        const uint64_t first = (uint64_t)llround((bin->hz - (low_hz + high_hz) / 2) * duration_s -
                                                 (double)(width - 1) / 2);
        for (size_t i = 0; i < width; i++)
            largest = fmax(largest, leaks[(first + i) % cube->n_slices] += leak);
    }
    return largest;
}

static void notch_harmonic(FoldSpectra *spectra, uint32_t band, uint32_t h, const double *leaks)
{
    const uint32_t n_slices = spectra->cube->n_slices;
    double complex values[MAX_FOLD_SLICES];
    for (uint32_t slice = 0; slice < n_slices; slice++)
        values[slice] = spectra->harmonics[slice][band][h];
    gsl_fft_complex_radix2_forward((double *)values, 1, n_slices);
    for (uint32_t k = 0; k < n_slices; k++)
        if (leaks[k] > HARMFUL_LEAK &&
            (h >= SPARED_HARMONICS || MIN(k, n_slices - k) > SPARED_TURNS))
            values[k] = 0;
    gsl_fft_complex_radix2_inverse((double *)values, 1, n_slices);
    for (uint32_t slice = 0; slice < n_slices; slice++)
        spectra->harmonics[slice][band][h] = (float complex)values[slice];
}

void fold_notch(FoldSpectra *spectra, const Lines *lines)
{
    const FoldCube *cube = spectra->cube;
    if (cube->n_slices < 2 || lines->n_bins == 0)
        return;
    double low_hz = INFINITY, high_hz = 0;
    for (uint32_t s = 1; s < cube->n_slices; s++) {
        const double hz = (cube->slice_turns[s] - cube->slice_turns[s - 1]) /
                          (cube->slice_centres_s[s] - cube->slice_centres_s[s - 1]);
        low_hz = fmin(low_hz, hz);
        high_hz = fmax(high_hz, hz);
    }
    for (uint32_t h = 0; h < spectra->n_harmonics; h++) {
        double leaks[MAX_FOLD_SLICES] = {0};
        if (predict_leaks(leaks, cube, lines, (h + 1) * low_hz, (h + 1) * high_hz) <= HARMFUL_LEAK)
            continue;
        for (uint32_t band = 0; band < cube->n_bands; band++)
            notch_harmonic(spectra, band, h, leaks);
    }
}
