#include "staged/track.h"

#include "base/memory.h"
#include "staged/legendre.h"

#include <gsl/gsl_fft_complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Bins on either side of a track, which hold all but a three-hundredth of its power. */
enum { SKIRT_BINS = 48, MOST_BAND_BINS = 1 << 19 };

Track track_of_finalist(const Finalist *finalist, const StagedPlan *plan)
{
    const Survivor *survivor = &finalist->survivor;
    const double n_points = plan->channels.n_points, span = finalist->n_points / n_points;
    Track track = {
        {survivor_bin(survivor) * BIN_RAD * span}, survivor->first_point / n_points, span};
    for (size_t n = 0; n < N_TERMS; n++)
        track.orders_rad[n + 1] = survivor->terms[n] * TERM_UNIT_RAD;
    return track;
}

Track track_times(const Track *track, double factor)
{
    Track scaled = *track;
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
    return along(track, basis.slopes) / (PI * track->span);
}

/* From the series for a quarter of the angle. Good to 1e-8, and the same with any maths library. */
static double complex root_at(double turns)
{
    const double whole = 0x1.8p52;
    const double x = (turns - ((turns + whole) - whole)) * (PI / 2), square = x * x;
    const double sine =
        x * (1 + square * (-1.0 / 6 + square * (1.0 / 120 +
                                                square * (-1.0 / 5040 + square * (1.0 / 362880)))));
    const double cosine =
        1 + square * (-0.5 + square * (1.0 / 24 + square * (-1.0 / 720 +
                                                            square * (1.0 / 40320 -
                                                                      square * (1.0 / 3628800)))));
    const double re = cosine * cosine - sine * sine, im = 2 * sine * cosine;
    return complex_of(re * re - im * im, 2 * re * im);
}

typedef struct {
    const Track *track;
    const Phasor *spectrum;
    size_t n_bins;
    double complex *band;
    double *phases_rad; /* At n_phases even steps through the span. */
    size_t n_phases;
} Listening;

/* The bins around one harmonic become a short series. */
static void measure_harmonic(double complex *blocks, const Listening *job, size_t n_points,
                             int64_t centre, double h)
{
    double complex *band = job->band;
    const Phasor *spectrum = job->spectrum;
    const int64_t half = (int64_t)n_points / 2;
    const double complex step = cexp(I * PI / (double)n_points);
    double complex root = -I;
    for (int64_t offset = -half; offset < half; offset++, root *= step) {
        const int64_t bin = centre + offset;
        band[offset < 0 ? offset + 2 * half : offset] =
            bin > 0 && bin < (int64_t)job->n_bins
                ? root * complex_of(spectrum[bin].re, spectrum[bin].im)
                : 0;
    }
    gsl_fft_complex_radix2_backward((double *)band, 1, n_points);
    const size_t count = (size_t)(job->track->span * (double)n_points);
    const size_t first = (size_t)(job->track->start * (double)n_points);
    const double scale = 1 / sqrt((double)n_points * (double)count);
    for (size_t j = 0; j < count; j++) {
        const double carrier_turns =
            (double)((uint64_t)centre * (2 * (first + j) + 1) % (2 * n_points)) /
            (double)(2 * n_points);
        const double phase_rad = job->phases_rad[(2 * j + 1) * (job->n_phases / (2 * count))];
        blocks[j / (count / ECHO_BLOCKS)] += band[(first + j) % n_points] *
                                             root_at(carrier_turns - h * phase_rad / (2 * PI)) *
                                             scale;
    }
}

static size_t band_points(double drift_bins, double span)
{
    size_t n_points = (size_t)(2 * ECHO_BLOCKS / span);
    while (n_points < MOST_BAND_BINS &&
           (double)n_points < drift_bins + 2 * SKIRT_BINS / span + 4 * sqrt(drift_bins / span))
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
    const size_t most_points = band_points((double)echo->n_harmonics * (high - low), track->span);
    double complex *band = allocate(2 * most_points, sizeof *band, err);
    if (!band)
        return STATUS_NO_MEMORY;
    const Listening job = {track,
                           spectrum,
                           n_bins,
                           band,
                           (double *)(band + most_points),
                           (size_t)(2 * (double)most_points * track->span)};
    for (size_t j = 0; j < job.n_phases; j++)
        job.phases_rad[j] = track_phase_rad(track, (double)j / (double)job.n_phases);
    for (size_t h = 1; h <= echo->n_harmonics; h++)
        measure_harmonic(echo->blocks[h - 1], &job,
                         band_points((double)h * (high - low), track->span),
                         llround((double)h * (low + high) / 2), (double)h);
    free(band);
    return STATUS_OK;
}
