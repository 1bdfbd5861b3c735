#include "staged/track.h"

#include "base/memory.h"
#include "staged/legendre.h"

#include <gsl/gsl_fft_complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Bins on either side of a track, which hold all but a three-hundredth of its power. */
enum { SKIRT_BINS = 48, MOST_BAND_BINS = 1 << 19 };

Track track_of_survivor(const Survivor *survivor)
{
    Track track = {{survivor_bin(survivor) * BIN_RAD}};
    for (size_t n = 0; n < N_TERMS; n++)
        track.orders_rad[n + 1] = survivor->terms[n] * TERM_UNIT_RAD;
    return track;
}

Track track_times(const Track *track, double factor)
{
    Track scaled;
    for (size_t n = 0; n < N_ORDERS; n++)
        scaled.orders_rad[n] = track->orders_rad[n] * factor;
    return scaled;
}

static double along(const Track *track, const double *basis)
{
    double sum = 0;
    for (size_t n = 0; n < N_ORDERS; n++)
        sum += track->orders_rad[n] * basis[n];
    return sum;
}

double track_phase_rad(const Track *track, double share)
{
    const Legendre basis = legendre_at(2 * share - 1);
    return along(track, basis.values);
}

double track_bin(const Track *track, double share)
{
    const Legendre basis = legendre_at(2 * share - 1);
    return along(track, basis.slopes) / PI;
}

/* From the series for a quarter of the angle. Good to 1e-8, and the same with any maths library. */
static double complex root_at(double turns)
{
    const double whole = 0x1.8p52;
    const double x = (turns - ((turns + whole) - whole)) * (PI / 2), square = x * x;
    const double sine = x * (1 + square * (-1.0 / 6 + square * (1.0 / 120 + square * (-1.0 / 5040 + square * (1.0 / 362880)))));
    const double cosine = 1 + square * (-0.5 + square * (1.0 / 24 + square * (-1.0 / 720 + square * (1.0 / 40320 - square * (1.0 / 3628800)))));
    const double re = cosine * cosine - sine * sine, im = 2 * sine * cosine;
    return complex_of(re * re - im * im, 2 * re * im);
}

/* The bins around one harmonic become a short series, whose samples start at the series' start. */
static void measure_harmonic(double complex *blocks, double complex *band, size_t n_points,
                             int64_t centre, const double *phases_rad, size_t stride, double h,
                             const Phasor *spectrum, size_t n_bins)
{
    const int64_t half = (int64_t)n_points / 2;
    const double complex step = cexp(I * PI / (double)n_points);
    double complex root = -I;
    for (int64_t offset = -half; offset < half; offset++, root *= step) {
        const int64_t bin = centre + offset;
        band[offset < 0 ? offset + 2 * half : offset] =
            bin > 0 && bin < (int64_t)n_bins ? root * complex_of(spectrum[bin].re, spectrum[bin].im)
                                             : 0;
    }
    gsl_fft_complex_radix2_backward((double *)band, 1, n_points);
    for (size_t j = 0; j < n_points; j++) {
        const double carrier_turns =
            (double)((uint64_t)centre * (2 * j + 1) % (2 * n_points)) / (double)(2 * n_points);
        const double turns = carrier_turns - h * phases_rad[(2 * j + 1) * stride] / (2 * PI);
        blocks[j / (n_points / ECHO_BLOCKS)] += band[j] * root_at(turns) / (double)n_points;
    }
}

static size_t band_points(double drift_bins)
{
    size_t n_points = (size_t)2 * ECHO_BLOCKS;
    while (n_points < MOST_BAND_BINS &&
           (double)n_points < drift_bins + 2 * SKIRT_BINS + 4 * sqrt(drift_bins))
        n_points *= 2;
    return n_points;
}

Status echo_measure(Echo *echo, const Track *track, const Phasor *spectrum, size_t n_bins,
                    Error *err)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t j = 0; j <= ECHO_BLOCKS; j++) {
        const double bin = track_bin(track, (double)j / ECHO_BLOCKS);
        low = fmin(low, bin);
        high = fmax(high, bin);
    }
    echo->track = *track;
    echo->n_harmonics =
        (size_t)fmax(fmin((double)n_bins / fmax(track_mean_bin(track), 1), MOST_HARMONICS), 1);
    memset(echo->blocks, 0, sizeof echo->blocks);
    const size_t most_points = band_points((double)echo->n_harmonics * (high - low));
    double complex *band = allocate(2 * most_points, sizeof *band, err);
    if (!band)
        return STATUS_NO_MEMORY;
    double *phases_rad = (double *)(band + most_points);
    for (size_t j = 0; j < 2 * most_points; j++)
        phases_rad[j] = track_phase_rad(track, (double)j / (double)(2 * most_points));
    for (size_t h = 1; h <= echo->n_harmonics; h++) {
        const size_t n_points = band_points((double)h * (high - low));
        measure_harmonic(echo->blocks[h - 1], band, n_points, llround((double)h * (low + high) / 2),
                         phases_rad, most_points / n_points, (double)h, spectrum, n_bins);
    }
    free(band);
    return STATUS_OK;
}
