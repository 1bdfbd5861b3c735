#include "astro/redness.h"

#include "astro/robust.h"
#include "base/memory.h"

#include <fftw3.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The noise level is measured in blocks of bins that widen with frequency. */
enum { NARROWEST_BLOCK = 12, WIDEST_BLOCK = 4096, MOST_WIDENING_BLOCKS = 32 };
#define BLOCK_WIDENING 0.4
/* Powers above this many times the level are signals or interference, and do not count. */
#define POWER_CUT 5.0
/* The power whose chance comes out right despite the level's scatter: a usual threshold. */
#define CALIBRATED_POWER 14.0
/* A cut mean scatters like the plain mean of this share of the bins. */
#define CUT_EFFICIENCY 0.8

typedef struct {
    fftwf_complex *bins;
    size_t n_bins;
    double independent_share; /* Below 1 where padding makes neighbouring bins alike. */
} Spectrum;

/* The factor for amplitudes at a block's middle. */
typedef struct {
    size_t bin;
    double gain;
} Knot;

static double mean_of(const float *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += samples[i];
    return sum / (double)count;
}

void series_standardise(Series *series, const Geometry *geometry)
{
    const double mean = mean_of(series->samples, series->n_samples);
    double squares = 0;
    for (size_t i = 0; i < series->n_samples; i++)
        squares += (series->samples[i] - mean) * (series->samples[i] - mean);
    const double gain = squares > 0 ? sqrt(geometry->padded_length / squares) : 0;
    for (size_t i = 0; i < series->n_samples; i++)
        series->samples[i] = (float)((series->samples[i] - mean) * gain);
}

/* A wandering baseline would end in a jump, whose power spreads over all frequencies. Less the line
 * between its ends, the series joins both its own start and the padding. */
static void copy_with_level_ends(float *out, const Series *series)
{
    const size_t n = series->n_samples, n_end = MAX(n / 64, 1);
    const double first = mean_of(series->samples, n_end);
    const double last = mean_of(series->samples + n - n_end, n_end);
    const double slope = (last - first) / (double)MAX(n - n_end, 1);
    const double start = first - slope * (double)(n_end - 1) / 2;
    for (size_t i = 0; i < n; i++)
        out[i] = (float)(series->samples[i] - start - slope * (double)i);
}

static double noise_level(const Spectrum *spectrum, size_t first, size_t count, float *powers)
{
    for (size_t i = 0; i < count; i++) {
        const float *bin = spectrum->bins[first + i];
        powers[i] = bin[0] * bin[0] + bin[1] * bin[1];
    }
    /* The mean of an exponential distribution below the cut, over its whole mean. */
    const double cut_mean = 1 - POWER_CUT / expm1(POWER_CUT);
    double level = median_of(powers, count) / log(2);
    for (int round = 0; round < 2; round++) {
        double sum = 0, n_kept = 0;
        for (size_t i = 0; i < count; i++) {
            const bool kept = powers[i] <= POWER_CUT * level;
            sum += kept ? powers[i] : 0;
            n_kept += kept;
        }
        level = sum / n_kept / cut_mean;
    }
    /* Against the mean of n bins, noise passes x with the chance (1 + x/n)^-n, not exp(-x). */
    const double x_over_n =
        CALIBRATED_POWER / ((double)count * spectrum->independent_share * CUT_EFFICIENCY);
    return level * expm1(x_over_n) / x_over_n;
}

static size_t place_knots(Knot *knots, const Spectrum *spectrum, size_t first_bin, float *powers)
{
    size_t n_knots = 0;
    for (size_t first = first_bin, width; first < spectrum->n_bins; first += width) {
        width = MIN(MAX((size_t)((double)first * BLOCK_WIDENING), NARROWEST_BLOCK), WIDEST_BLOCK);
        if (first + 2 * width > spectrum->n_bins)
            width = spectrum->n_bins - first;
        const double level = noise_level(spectrum, first, width, powers);
        knots[n_knots++] = (Knot){first + width / 2, level > 0 ? 1 / sqrt(level) : 0};
    }
    return n_knots;
}

static void scale_bins(Spectrum *spectrum, Knot from, Knot to)
{
    const double slope = (to.gain - from.gain) / (double)MAX(to.bin - from.bin, 1);
    for (size_t k = from.bin; k < to.bin; k++) {
        const double gain = from.gain + slope * (double)(k - from.bin);
        spectrum->bins[k][0] = (float)(spectrum->bins[k][0] * gain);
        spectrum->bins[k][1] = (float)(spectrum->bins[k][1] * gain);
    }
}

static Status flatten(Spectrum *spectrum, size_t first_bin, Error *err)
{
    Knot *knots =
        allocate(spectrum->n_bins / WIDEST_BLOCK + MOST_WIDENING_BLOCKS, sizeof *knots, err);
    float *powers = allocate(2 * WIDEST_BLOCK, sizeof *powers, err);
    const bool allocated = knots && powers;
    if (allocated) {
        const size_t n_knots = place_knots(knots, spectrum, first_bin, powers);
        /* Rising from nothing at 0 Hz, as it must for a random walk. */
        Knot previous = {0, 0};
        for (size_t i = 0; i < n_knots; previous = knots[i++])
            scale_bins(spectrum, previous, knots[i]);
        scale_bins(spectrum, previous, (Knot){spectrum->n_bins, previous.gain});
    }
    free(knots);
    free(powers);
    return allocated ? STATUS_OK : STATUS_NO_MEMORY;
}

static void zap(Spectrum *spectrum, const ZapList *zaps, double duration_s)
{
    for (size_t i = 0; zaps && i < zaps->count; i++) {
        const double first = fmax(floor(zaps->ranges[i].low_hz * duration_s + 0.5), 0);
        const double last =
            fmin(floor(zaps->ranges[i].high_hz * duration_s + 0.5), (double)spectrum->n_bins - 1);
        if (first <= last)
            memset(spectrum->bins[(size_t)first], 0,
                   (size_t)(last - first + 1) * sizeof *spectrum->bins);
    }
}

static Status transform(float *data, uint32_t length, bool forward, Error *err)
{
    fftwf_complex *bins = (fftwf_complex *)data;
    fftwf_plan plan = forward ? fftwf_plan_dft_r2c_1d((int)length, data, bins, FFTW_ESTIMATE)
                              : fftwf_plan_dft_c2r_1d((int)length, bins, data, FFTW_ESTIMATE);
    if (!plan)
        return fail(err, STATUS_OTHER, "FFTW cannot plan a transform of length %u", length);
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
    return STATUS_OK;
}

static Status filter(Series *series, float *data, uint32_t length, const Geometry *geometry,
                     const ZapList *zaps, Error *err)
{
    Spectrum spectrum = {(fftwf_complex *)data, length / 2 + 1, (double)series->n_samples / length};
    copy_with_level_ends(data, series);
    memset(data + series->n_samples, 0, (length + 2 - series->n_samples) * sizeof *data);
    TRY(transform(data, length, true, err));
    const size_t lowest_searched = (uint64_t)geometry->edge * length / geometry->padded_length;
    TRY(flatten(&spectrum, MAX(lowest_searched / 2, 1), err));
    zap(&spectrum, zaps, length * series->sample_time_s);
    TRY(transform(data, length, false, err));
    const float gain = (float)(sqrt(geometry->padded_length) / length);
    for (size_t i = 0; i < series->n_samples; i++)
        series->samples[i] = data[i] * gain;
    return STATUS_OK;
}

Status series_deredden(Series *series, const Geometry *geometry, const ZapList *zaps, Error *err)
{
    /* First, so that float32 holds the spectrum whatever the unit and the level were. */
    series_standardise(series, geometry);
    const uint32_t length = next_tuned_length(MAX(series->n_samples, 2));
    float *data = allocate_large(length + 2, sizeof *data, err);
    if (!data)
        return STATUS_NO_MEMORY;
    const Status status = filter(series, data, length, geometry, zaps, err);
    free_large(data);
    return status;
}
