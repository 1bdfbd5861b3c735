/* Four harmonics are measured at once. Phases are whole numbers, and floats are only added and
 * multiplied in a fixed order, which no library's FFT would promise. */
#include "staged/echo.h"

#include "base/inline.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Bins on either side of a track, which hold all but a three-hundredth of its power. */
    SKIRT_BINS = 48,
    MOST_BAND_BINS = 1 << 19,
    N_LANES = 4,
};
_Static_assert(MOST_HARMONICS % N_LANES == 0, "the last lanes need blocks too");

typedef float Lanes __attribute__((vector_size(4 * N_LANES), aligned(4)));
typedef int32_t Ints __attribute__((vector_size(4 * N_LANES)));
typedef uint32_t Phases __attribute__((vector_size(4 * N_LANES))); /* 2^32 to a turn. */

#define SHARED INLINE
#include "../../kernels/staged_phasors.cl"

typedef struct {
    const Track *track;
    const Phasor *spectrum;
    size_t n_bins;
    double middle_bin, drift_bins;
    uint32_t most_points;
    Phasor *roots; /* j / (2 most_points) of a turn. */
    Phasors *band;
    uint32_t *phases, n_phases; /* The track's, in the middle of each of so many parts. */
} Listening;

INLINE Phasors times(Phasors a, Phasors b)
{
    return (Phasors){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* From the series for a quarter of the angle. Good to 1e-6. */
INLINE Phasors roots_at(Phases phases)
{
    const Lanes x = __builtin_convertvector((Ints)phases, Lanes) * (float)(PI / 0x1p33);
    const Lanes y = x * x;
    const Phasors quarter = {
        1 + y * (-0.5F + y * (1.0F / 24 + y * (-1.0F / 720 + y * (1.0F / 40320)))),
        x * (1 + y * (-1.0F / 6 + y * (1.0F / 120 + y * (-1.0F / 5040 + y * (1.0F / 362880)))))};
    const Phasors half = times(quarter, quarter);
    return times(half, half);
}

static void fill_roots(Phasor *roots, uint32_t count)
{
    for (uint32_t first = 0; first < count; first += N_LANES) {
        const Phasors some = roots_at(((Phases){0, 1, 2, 3} + first) * ((1U << 31) / count));
        for (size_t lane = 0; lane < N_LANES; lane++)
            roots[first + lane] = (Phasor){some.re[lane], some.im[lane]};
    }
}

/* Adding the constants drops the whole turns, and then leaves the rest in the last 32 bits. */
static uint32_t phase_of(double turns)
{
    const double shifted = (turns - ((turns + 0x1.8p52) - 0x1.8p52)) + 0x1.8p20;
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return (uint32_t)bits;
}

static void fill_phases(Listening *job, uint32_t count)
{
    if (count == job->n_phases)
        return;
    job->n_phases = count;
    for (uint32_t j = 0; j < count; j++)
        job->phases[j] = phase_of(track_phase_rad(job->track, (j + 0.5) / count) / (2 * PI));
}

/* Each bin is turned so that a sample will stand for the middle of its time. */
static void gather_bands(const Listening *job, const int64_t *centres, uint32_t n_points)
{
    const size_t stride = job->most_points / n_points;
    for (uint32_t j = 0; j < n_points; j++) {
        const int64_t offset = j < n_points / 2 ? (int64_t)j : (int64_t)j - n_points;
        Phasors value = {{0}, {0}};
        UNROLL
        for (size_t lane = 0; lane < N_LANES; lane++) {
            const int64_t bin = centres[lane] + offset;
            if (bin > 0 && bin < (int64_t)job->n_bins) {
                value.re[lane] = job->spectrum[bin].re;
                value.im[lane] = job->spectrum[bin].im;
            }
        }
        const Phasor root = job->roots[(size_t)llabs(offset) * stride];
        job->band[j] = turned(value, root.re, offset < 0 ? -root.im : root.im);
    }
}

/* Bins become samples, in the order of their numbers' reversed bits. */
static void transform_bands(const Listening *job, uint32_t n_points)
{
    for (size_t reach = n_points / 2; reach > 0; reach /= 2) {
        const size_t stride = job->most_points / reach;
        for (Phasors *low = job->band; low < job->band + n_points; low += 2 * reach)
            for (size_t j = 0; j < reach; j++) {
                const Phasors a = low[j], b = low[j + reach];
                const Phasor root = job->roots[j * stride];
                low[j] = plus(a, b);
                low[j + reach] = turned(minus(a, b), root.re, root.im);
            }
    }
}

static uint32_t reversed(uint32_t bits)
{
    bits = (bits >> 1 & 0x55555555U) | (bits & 0x55555555U) << 1;
    bits = (bits >> 2 & 0x33333333U) | (bits & 0x33333333U) << 2;
    bits = (bits >> 4 & 0x0F0F0F0FU) | (bits & 0x0F0F0F0FU) << 4;
    return __builtin_bswap32(bits);
}

static uint32_t band_points(const Listening *job, size_t last_harmonic)
{
    const double drift_bins = (double)last_harmonic * job->drift_bins, span = job->track->span;
    uint32_t n_points = (uint32_t)(2 * ECHO_BLOCKS / span);
    while (n_points < MOST_BAND_BINS &&
           n_points < drift_bins + 2 * SKIRT_BINS / span + 4 * sqrt(drift_bins / span))
        n_points *= 2;
    return n_points;
}

/* The bins around each harmonic become a short series, whose phase is then undone. */
static void measure_harmonics(Echo *echo, Listening *job, uint32_t n_lower)
{
    const size_t n_wanted = MIN(N_LANES, echo->n_harmonics - n_lower);
    const uint32_t n_points = band_points(job, n_lower + n_wanted);
    const uint32_t count = (uint32_t)(job->track->span * n_points);
    const uint32_t first = (uint32_t)(job->track->start * n_points);
    const Phases harmonics = (Phases){1, 2, 3, 4} + n_lower;
    int64_t centres[N_LANES];
    Phases half_step;
    for (size_t lane = 0; lane < N_LANES; lane++) {
        centres[lane] = llround(harmonics[lane] * job->middle_bin);
        half_step[lane] = (uint32_t)centres[lane] * ((1U << 31) / n_points);
    }
    gather_bands(job, centres, n_points);
    transform_bands(job, n_points);
    fill_phases(job, count);
    const double scale = 1 / sqrt((double)n_points * count);
    const int n_unused_bits = 32 - __builtin_ctz(n_points);
    Phases carrier = half_step * (2 * first + 1);
    for (uint32_t block = 0, j = 0; block < ECHO_BLOCKS; block++) {
        Phasors sum = {{0}, {0}};
        for (const uint32_t end = j + count / ECHO_BLOCKS; j < end; j++, carrier += 2 * half_step)
            sum = plus(sum, times(job->band[reversed((first + j) << n_unused_bits)],
                                  roots_at(carrier - harmonics * job->phases[j])));
        for (size_t lane = 0; lane < n_wanted; lane++)
            echo->blocks[n_lower + lane][block] =
                complex_of(scale * sum.re[lane], scale * sum.im[lane]);
    }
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
    Listening job = {track, spectrum, n_bins, (low + high) / 2, .drift_bins = high - low};
    job.most_points = band_points(&job, echo->n_harmonics);
    job.band = allocate(job.most_points, sizeof(Phasors) + sizeof(Phasor) + sizeof(uint32_t), err);
    if (!job.band)
        return STATUS_NO_MEMORY;
    job.roots = (Phasor *)(job.band + job.most_points);
    job.phases = (uint32_t *)(job.roots + job.most_points);
    fill_roots(job.roots, job.most_points);
    for (uint32_t n_lower = 0; n_lower < echo->n_harmonics; n_lower += N_LANES)
        measure_harmonics(echo, &job, n_lower);
    free(job.band);
    return STATUS_OK;
}
