#include "model/redness.h"

#include "base/memory.h"
#include "model/robust.h"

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
#define CALIBRATED_POWER 18.0
/* A cut mean scatters like the plain mean of this share of the bins. */
#define CUT_EFFICIENCY 0.8

typedef struct {
    fftwf_complex *bins;
    size_t n_bins, first_bin; /* The bins below the first are not measured. */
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
    return level;
}

/* Against the mean of n bins, noise passes x with the chance (1 + x/n)^-n, and not exp(-x). */
static double scatter_allowance(const Spectrum *spectrum, size_t count)
{
    const double x_over_n =
        CALIBRATED_POWER / ((double)count * spectrum->independent_share * CUT_EFFICIENCY);
    return expm1(x_over_n) / x_over_n;
}

static size_t place_knots(Knot *knots, const Spectrum *spectrum, bool is_final, float *powers)
{
    size_t n_knots = 0;
    for (size_t first = spectrum->first_bin, width; first < spectrum->n_bins; first += width) {
        width = MIN(MAX((size_t)((double)first * BLOCK_WIDENING), NARROWEST_BLOCK), WIDEST_BLOCK);
        if (!is_final && width == WIDEST_BLOCK && n_knots > 0)
            break;
        if (first + 2 * width > spectrum->n_bins)
            width = spectrum->n_bins - first;
        const double level = noise_level(spectrum, first, width, powers) *
                             (is_final ? scatter_allowance(spectrum, width) : 1);
        knots[n_knots++] = (Knot){first + width / 2, level > 0 ? 1 / sqrt(level) : 0};
    }
    return n_knots;
}

static void scale_bin(Spectrum *spectrum, size_t bin, double gain)
{
    spectrum->bins[bin][0] = (float)(spectrum->bins[bin][0] * gain);
    spectrum->bins[bin][1] = (float)(spectrum->bins[bin][1] * gain);
}

/* The power of the frequency that the gain follows between two knots. */
static double exponent_between(Knot from, Knot to)
{
    if (from.gain == 0 || to.gain == 0)
        return 0;
    return log(to.gain / from.gain) / log((double)to.bin / (double)from.bin);
}

static void scale_between(Spectrum *spectrum, Knot from, Knot to)
{
    /* Across a small ratio of frequencies, a straight line is as good, and much quicker. */
    const bool straight = to.bin - from.bin < from.bin / 8;
    const double exponent = exponent_between(from, to);
    const double slope = (to.gain - from.gain) / (double)(to.bin - from.bin);
    for (size_t k = from.bin; k < to.bin; k++)
        scale_bin(spectrum, k,
                  straight ? from.gain + slope * (double)(k - from.bin)
                           : from.gain * pow((double)k / (double)from.bin, exponent));
}

/* Below the first knot, the gain follows this power of the frequency. */
static void apply_knots(Spectrum *spectrum, const Knot *knots, size_t n_knots, double exponent)
{
    const Knot first = knots[0], last = knots[n_knots - 1];
    scale_bin(spectrum, 0, 0);
    for (size_t k = 1; k < first.bin; k++)
        scale_bin(spectrum, k, first.gain * pow((double)k / (double)first.bin, exponent));
    for (size_t i = 1; i < n_knots; i++)
        scale_between(spectrum, knots[i - 1], knots[i]);
    for (size_t k = last.bin; k < spectrum->n_bins; k++)
        scale_bin(spectrum, k, last.gain);
}

static Status flatten(Spectrum *spectrum, Error *err)
{
    Knot *knots =
        allocate(spectrum->n_bins / WIDEST_BLOCK + MOST_WIDENING_BLOCKS, sizeof *knots, err);
    float *powers = allocate(2 * WIDEST_BLOCK, sizeof *powers, err);
    const bool allocated = knots && powers;
    if (allocated) {
        /* A block's level can be trusted only once the slope within it is gone. */
        size_t n_knots = place_knots(knots, spectrum, false, powers);
        const double slope = n_knots > 1 ? fmax(exponent_between(knots[0], knots[1]), 0) : 0;
        apply_knots(spectrum, knots, n_knots, slope);
        /* In the first few bins the noise may well rise faster than it seemed to. */
        n_knots = place_knots(knots, spectrum, true, powers);
        apply_knots(spectrum, knots, n_knots, 1 + slope);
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
    const size_t lowest_searched = (uint64_t)geometry->edge * length / geometry->padded_length;
    Spectrum spectrum = {(fftwf_complex *)data, length / 2 + 1, MAX(lowest_searched / 2, 1),
                         (double)series->n_samples / length};
    copy_with_level_ends(data, series);
    memset(data + series->n_samples, 0, (length + 2 - series->n_samples) * sizeof *data);
    TRY(transform(data, length, true, err));
    TRY(flatten(&spectrum, err));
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
