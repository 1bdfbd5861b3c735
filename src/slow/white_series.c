#include "slow/white_series.h"

#include "base/memory.h"
#include "model/redness.h"
#include "model/robust.h"

#include <fftw3.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With this much, a cubic between bins is right to about 1%. */
enum { PADDING = 3 };

/* Samples beyond BURST_SIGMAS raise the level that is measured. If they hold this share of the
 * power, they are cut down and it is measured again. */
static const float BURST_SIGMAS = 6, NOTABLE_SHARE = 0.01F;
/* More of them than this may be a bright pulsar, and are put back. */
enum { MOST_BURSTS_CUT = 8, MOST_CUTS = 4 };

/* The curve would allow for its own scatter as a lone harmonic needs, which costs a pulse with many
 * far too much. Counting each bin as this many turns that off, for white_series_sure_snr(). */
enum { TRUST = 64 };

/* A second measurement raises no amplitude by more than this, or it would fill emptied ranges.
 * It leaves the lowest bins alone, which the first has kept low on purpose. */
static const double MOST_REGAINED = 3;
enum { FIRST_BIN_REGAINED = 40 };

Status real_transform(float complex *data, uint32_t length, bool is_forward, Error *err)
{
    fftwf_make_planner_thread_safe();
    const fftwf_plan plan =
        is_forward ? fftwf_plan_dft_r2c_1d((int)length, (float *)data, data, FFTW_ESTIMATE)
                   : fftwf_plan_dft_c2r_1d((int)length, data, (float *)data, FFTW_ESTIMATE);
    if (!plan)
        return fail(err, STATUS_OTHER, "FFTW cannot plan for %u points", length);
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
    return STATUS_OK;
}

static void measure_curve(GainCurve *curve, const GainCurve *rough, const WhiteSeries *white,
                          const RedSpectrum *shape, double *powers)
{
    /* What float32 leaves in an empty bin, for samples of at most 1. */
    const double negligible_power = 1e-14 * white->n_samples;
    enum { N_RECENT = 64 };
    double recent[N_RECENT] = {0};
    size_t n_live = 0;
    gain_curve_place_knots(curve, shape, rough);
    for (Knot *knot = curve->knots; knot < curve->knots + curve->n_knots; knot++) {
        for (size_t i = 0; i < knot->n_bins; i++) {
            const size_t k = knot->first_bin + i;
            const float complex bin = white->spectrum[k];
            powers[i] = crealf(bin) * crealf(bin) + cimagf(bin) * cimagf(bin);
            /* Zapped bins tell nothing of the noise, so the last ones before them stand in. */
            if (!white->is_zapped[k])
                recent[n_live++ % N_RECENT] = powers[i];
            else if (n_live > 0)
                powers[i] = recent[k % MIN(n_live, N_RECENT)];
        }
        knot_measure(knot, powers, negligible_power, shape, rough, powers + 2 * WIDEST_BLOCK);
    }
    gain_curve_finish(curve, rough);
    for (size_t k = 0; !rough && k < shape->n_bins; k++)
        white->gains[k] = 1;
    gain_curve_apply(curve, white->gains, 0, shape->n_bins);
}

/* From the spectrum's first bins, which hold the series' transform of gain_length. */
static Status measure_gains(WhiteSeries *white, Error *err)
{
    const RedSpectrum shape = {TRUST * white->n_samples, white->gain_length,
                               white->gain_length / 2 + 1, 1};
    Knot *knots = allocate(2 * most_knots(&shape), sizeof *knots, err);
    double *powers = allocate(4 * (size_t)WIDEST_BLOCK, sizeof *powers, err);
    const Status status = knots && powers ? STATUS_OK : STATUS_NO_MEMORY;
    if (status == STATUS_OK) {
        GainCurve rough = {.knots = knots}, curve = {.knots = knots + most_knots(&shape)};
        measure_curve(&rough, NULL, white, &shape, powers);
        measure_curve(&curve, &rough, white, &shape, powers);
    }
    free(knots);
    free(powers);
    return status;
}

static void mark_zapped(WhiteSeries *white, const ZapList *zaps, double sample_time_s)
{
    const double bins_per_hz = white->gain_length * sample_time_s, last = white->gain_length / 2.0;
    for (size_t z = 0; zaps && z < zaps->count; z++) {
        const double low = fmax(round(zaps->ranges[z].low_hz * bins_per_hz), 0);
        const double high = fmin(round(zaps->ranges[z].high_hz * bins_per_hz), last);
        if (low <= high)
            memset(white->is_zapped + (size_t)low, true, (size_t)(high - low + 1));
    }
}

static Status transform_samples(WhiteSeries *white, Error *err)
{
    const Baseline line = baseline_of(white->samples, white->n_samples);
    float *values = (float *)white->spectrum;
    for (uint32_t i = 0; i < white->gain_length; i++)
        values[i] =
            i < white->n_samples ? (float)(white->samples[i] - line.start - line.slope * i) : 0;
    return real_transform(white->spectrum, white->gain_length, true, err);
}

/* Leaves the whitened samples at the start of the spectrum's memory. */
static Status apply_gains(WhiteSeries *white, Error *err)
{
    const double scale = sqrt(white->n_samples) / white->gain_length;
    for (uint32_t k = 0; k <= white->gain_length / 2; k++)
        white->spectrum[k] *= (float)(white->gains[k] * scale);
    return real_transform(white->spectrum, white->gain_length, false, err);
}

/* Returns how many separate bursts it has cut: none unless they are notable. */
static size_t cut_bursts(WhiteSeries *white)
{
    enum { N_LOOKED_AT = 2048, BURST_GAP = 32 };
    const float *whitened = (const float *)white->spectrum;
    const size_t n_samples = white->n_samples, n_places = MIN(n_samples, N_LOOKED_AT);
    float some[N_LOOKED_AT];
    size_t count = 0;
    for (size_t i = 0; i < n_places; i++)
        if (!white->is_cut[i * n_samples / n_places])
            some[count++] = whitened[i * n_samples / n_places];
    if (count == 0)
        return 0;
    const float most = BURST_SIGMAS * robust_spread(some, count).sigma;
    double mean_gain = 0, power = 0;
    size_t n_bursts = 0;
    for (size_t i = 0, end = 0; i < n_samples; i++) {
        if (fabsf(whitened[i]) > most) {
            power += whitened[i] * whitened[i] - most * most;
            n_bursts += i >= end;
            end = i + BURST_GAP;
        }
    }
    if (power <= NOTABLE_SHARE * (double)n_samples)
        return 0;
    for (uint32_t k = 0; k < white->gain_length / 2; k++)
        mean_gain += 2 * white->gains[k] * sqrt((double)n_samples) / white->gain_length;
    for (size_t i = 0; i < n_samples; i++)
        white->samples[i] -=
            (float)((whitened[i] - MAX(MIN(whitened[i], most), -most)) / mean_gain);
    return n_bursts;
}

/* Of up to `most` samples that are not cut, from `start` on in a direction of 1 or -1. NAN if there
 * are none. */
static double level_beside(const WhiteSeries *white, int64_t start, int direction, size_t most)
{
    double sum = 0;
    size_t count = 0;
    for (int64_t i = start; i >= 0 && i < white->n_samples && count < most; i += direction) {
        sum += white->is_cut[i] ? 0 : white->samples[i];
        count += !white->is_cut[i];
    }
    return count > 0 ? sum / (double)count : NAN;
}

/* By straight lines, since a step in red noise would stand out. */
static void bridge_cuts(WhiteSeries *white)
{
    for (uint32_t first = 0, end; first < white->n_samples; first = end + 1) {
        for (end = first; end < white->n_samples && white->is_cut[end];)
            end++;
        if (end == first)
            continue;
        const size_t n_beside = (end - first) / 2 + 1;
        double before = level_beside(white, (int64_t)first - 1, -1, n_beside);
        double after = level_beside(white, end, 1, n_beside);
        before = isnan(before) ? fmax(after, 0) : before;
        after = isnan(after) ? before : after;
        for (uint32_t i = first; i < end; i++)
            white->samples[i] =
                (float)(before + (after - before) * (i - first + 0.5) / (end - first));
    }
}

/* The mean of the samples that are not cut, at each phase. */
static Status subtract_train(WhiteSeries *white, const PulseGuess *train, Error *err)
{
    enum { BINS_IN_A_WIDTH = 16, FEWEST_IN_A_BIN = 256 };
    /* Finer bins would each hold the red noise of other turns. */
    const double most_bins = fmax(train->period, (double)white->n_samples / FEWEST_IN_A_BIN);
    const size_t n_bins = (size_t)fmin(BINS_IN_A_WIDTH * train->period / train->width, most_bins);
    struct {
        double sum, weight;
    } *bins = allocate(n_bins, sizeof *bins, err);
    if (!bins)
        return STATUS_NO_MEMORY;
    for (int round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < white->n_samples; i++) {
            const double place = i / train->period * (double)n_bins;
            for (size_t side = 0; side < 2 && !white->is_cut[i]; side++) {
                const size_t bin = ((size_t)place + side) % n_bins;
                const double weight = 1 - fabs(place - floor(place) - (double)side);
                if (round == 0) {
                    bins[bin].sum += weight * white->samples[i];
                    bins[bin].weight += weight;
                } else if (weight > 0) {
                    white->samples[i] -= (float)(weight * bins[bin].sum / bins[bin].weight);
                }
            }
        }
    }
    free(bins);
    return STATUS_OK;
}

/* From 0 to 1, so that no power overflows or is lost in a large mean. */
static void copy_scaled(float *out, const Series *series)
{
    float least = series->samples[0], most = least;
    for (size_t i = 0; i < series->n_samples; i++) {
        least = MIN(least, series->samples[i]);
        most = MAX(most, series->samples[i]);
    }
    const double scale = most > least ? 1 / ((double)most - least) : 0;
    for (size_t i = 0; i < series->n_samples; i++)
        out[i] = (float)(((double)series->samples[i] - least) * scale);
}

/* Cuts would chop whatever is periodic, and give it sidebands. So the trains go first, and the
 * frequencies that were emptied before. */
static Status take_samples(WhiteSeries *white, const Series *series, const PulseGuess *trains,
                           size_t n_trains, Error *err)
{
    copy_scaled(white->samples, series);
    if (n_trains == 0)
        return STATUS_OK;
    TRY(transform_samples(white, err));
    for (uint32_t k = 0; k <= white->gain_length / 2; k++)
        white->spectrum[k] *= k > 0 && !white->is_zapped[k] ? 1.0F / (float)white->gain_length : 0;
    TRY(real_transform(white->spectrum, white->gain_length, false, err));
    memcpy(white->samples, white->spectrum, white->n_samples * sizeof *white->samples);
    for (size_t i = 0; i < n_trains; i++)
        TRY(subtract_train(white, &trains[i], err));
    bridge_cuts(white);
    return STATUS_OK;
}

Status white_series_make(WhiteSeries *white, const Series *series, const ZapList *zaps, Error *err)
{
    const uint32_t n_samples = series->n_samples;
    *white = (WhiteSeries){.n_samples = n_samples,
                           .gain_length = next_tuned_length(n_samples),
                           .padded_length = next_tuned_length(PADDING * n_samples)};
    white->samples = allocate_large(n_samples, sizeof *white->samples, err);
    white->is_cut = allocate(n_samples, sizeof *white->is_cut, err);
    white->gains = allocate_large(white->gain_length / 2 + 1, sizeof *white->gains, err);
    white->spectrum = allocate_large(white->padded_length / 2 + 3, sizeof *white->spectrum, err);
    white->is_zapped = allocate(white->gain_length / 2 + 1, sizeof *white->is_zapped, err);
    if (!white->samples || !white->is_zapped || !white->is_cut || !white->gains || !white->spectrum)
        return STATUS_NO_MEMORY;
    mark_zapped(white, zaps, series->sample_time_s);
    return white_series_remake(white, series, NULL, 0, err);
}

double white_series_uncut_share(const WhiteSeries *white)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < white->n_samples; i++)
        count += !white->is_cut[i];
    return (double)count / white->n_samples;
}

Status white_series_remake(WhiteSeries *white, const Series *series, const PulseGuess *trains,
                           size_t n_trains, Error *err)
{
    TRY(take_samples(white, series, trains, n_trains, err));
    const double uncut_rms = sqrt(white_series_uncut_share(white));
    size_t n_bursts = 0;
    for (size_t round = 0, n_cut = 1; n_cut > 0; round++) {
        TRY(transform_samples(white, err));
        TRY(measure_gains(white, err));
        for (uint32_t k = 0; k <= white->gain_length / 2; k++)
            white->gains[k] *= white->is_zapped[k] ? 0 : uncut_rms;
        TRY(apply_gains(white, err));
        n_cut = round < MOST_CUTS ? cut_bursts(white) : 0;
        n_bursts = MAX(n_bursts, n_cut);
    }
    if (n_bursts > MOST_BURSTS_CUT) {
        TRY(take_samples(white, series, trains, n_trains, err));
        TRY(transform_samples(white, err));
        TRY(apply_gains(white, err));
    }
    memcpy(white->samples, white->spectrum, white->n_samples * sizeof *white->samples);
    return white_series_transform(white, err);
}

Status white_series_remeasure(WhiteSeries *white, double kept_share, Error *err)
{
    const uint32_t n_bins = white->gain_length / 2 + 1;
    WhiteSeries again = *white;
    if (!(again.gains = allocate_large(n_bins, sizeof *again.gains, err)))
        return STATUS_NO_MEMORY;
    Status status = transform_samples(&again, err);
    if (status == STATUS_OK)
        status = measure_gains(&again, err);
    for (uint32_t k = 0; k < n_bins && status == STATUS_OK; k++) {
        again.gains[k] =
            fmin(again.gains[k] * sqrt(kept_share),
                 (k < FIRST_BIN_REGAINED ? 1 : MOST_REGAINED) / sqrt(white->n_samples));
        white->gains[k] *= again.gains[k] * sqrt(white->n_samples);
    }
    if (status == STATUS_OK)
        status = apply_gains(&again, err);
    free_large(again.gains);
    TRY(status);
    memcpy(white->samples, white->spectrum, white->n_samples * sizeof *white->samples);
    return white_series_transform(white, err);
}

Status white_series_transform(WhiteSeries *white, Error *err)
{
    const uint32_t length = white->padded_length, middle = white->n_samples / 2;
    const float scale = (float)sqrt(2.0 / white->n_samples);
    float *values = (float *)white->spectrum;
    memset(values, 0, length * sizeof *values);
    for (uint32_t i = 0; i < white->n_samples; i++)
        values[i < middle ? length - middle + i : i - middle] = white->samples[i] * scale;
    TRY(real_transform(white->spectrum, length, true, err));
    for (uint32_t past = 1; past <= 2; past++)
        white->spectrum[length / 2 + past] = conjf(white->spectrum[length / 2 - past]);
    return STATUS_OK;
}

float complex white_series_amplitude(const WhiteSeries *white, double frequency)
{
    const double place = fmax(frequency * white->padded_length, 1);
    const float complex *at = white->spectrum + (size_t)place;
    const float x = (float)(place - (double)(size_t)place);
    const float outer = x * (x - 1) / 6, inner = (x + 1) * (x - 2) / 2;
    return outer * ((x + 1) * at[2] - (x - 2) * at[-1]) + inner * ((x - 1) * at[0] - x * at[1]);
}

double white_series_sure_snr(const WhiteSeries *white, double snr, double width)
{
    /* The bins that told the noise's level where such a pulse has its power. */
    const double n_bins = fmax(0.3 * white->n_samples / width, 8);
    return sqrt(2 * n_bins * log1p(snr * snr / (2 * n_bins)));
}

void white_series_free(WhiteSeries *white)
{
    free_large(white->samples);
    free(white->is_cut);
    free(white->is_zapped);
    free_large(white->gains);
    free_large(white->spectrum);
    *white = (WhiteSeries){0};
}
