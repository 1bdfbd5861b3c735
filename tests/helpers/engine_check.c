#include "engine_check.h"

#include "check.h"
#include "model/circular.h"
#include "screen/margin.h"

#include <fftw3.h>
#include <stdlib.h>

enum { WANTED_HITS = 300, HISTOGRAM_BINS = 1 << 16 };

struct EngineTruth {
    Geometry geometry;
    ScreenBatch *batch;
    double **powers; /* For each item. */
};

static void add_signal(double *samples, uint32_t n_samples, SeriesKind kind)
{
    const double tone = sqrt(12000.0 / n_samples), pulse = sqrt(2e5 / n_samples);
    double walk = 0;
    for (uint32_t i = 0; i < n_samples; i++) {
        if (kind == SERIES_BRIGHT) {
            samples[i] += tone * sin(0.7311 * i) + (fmod(i, 47.31) < 1.5 ? pulse : 0);
        } else if (kind == SERIES_RED) {
            walk = 0.999 * walk + 0.1 * test_gaussian();
            samples[i] += walk + 3.0 * i / n_samples;
        }
    }
}

ScreenSeries test_series(SeriesKind kind, uint32_t n_samples, uint32_t padded_length, uint32_t edge)
{
    double *samples = test_memory(n_samples, sizeof *samples);
    for (uint32_t i = 0; i < n_samples; i++)
        samples[i] = test_gaussian();
    add_signal(samples, n_samples, kind);
    double sum = 0, squares = 0;
    for (uint32_t i = 0; i < n_samples; i++)
        sum += samples[i];
    for (uint32_t i = 0; i < n_samples; i++) {
        samples[i] -= sum / n_samples;
        squares += samples[i] * samples[i];
    }
    const uint32_t n_bins = padded_length / 2 + 1;
    return (ScreenSeries){.samples = samples,
                          .scale = squares > 0 ? sqrt(padded_length / squares) : 1,
                          .geometry = {.n_samples = n_samples,
                                       .padded_length = padded_length,
                                       .n_bins = n_bins,
                                       .edge = edge,
                                       .top = MIN(n_bins - edge, edge + 2 + n_bins / 32 * 3),
                                       .end = n_bins - edge,
                                       .sample_time_s = TEST_SAMPLE_TIME_S,
                                       .padded_duration_s = padded_length * TEST_SAMPLE_TIME_S}};
}

void test_orbits(Template orbits[N_TEST_ORBITS], const Geometry *geometry)
{
    const double duration_s = geometry->n_samples * geometry->sample_time_s;
    const struct {
        double n_turns, speed, phase_rad;
    } shapes[N_TEST_ORBITS] = {
        {0.1, 0, 0}, {0.37, 1.2e-3, 0.68}, {9.3, 0.02, 4.1}, {0.2, 0.97, 0.1}, {0.3, 0.6, 2.9}};
    for (size_t k = 0; k < N_TEST_ORBITS; k++) {
        const double period_s = duration_s / shapes[k].n_turns;
        orbits[k] =
            circular_template((float)period_s, (float)(shapes[k].speed * period_s / (2 * PI)),
                              (float)shapes[k].phase_rad);
    }
}

static double *true_powers(const ScreenSeries *series, const Resampler *resampler)
{
    const Geometry *geometry = &series->geometry;
    double *data = test_memory(2 * (size_t)geometry->n_bins, sizeof *data);

    fftw_plan plan =
        fftw_plan_dft_r2c_1d((int)geometry->padded_length, data, (void *)data, FFTW_ESTIMATE);
    CHECK(plan);
    resample_centred(data, geometry->padded_length, series->samples, resampler);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    const double scale = series->scale * series->scale / geometry->padded_length;
    for (size_t bin = 0; bin < geometry->n_bins; bin++)
        data[bin] = scale * (data[2 * bin] * data[2 * bin] + data[2 * bin + 1] * data[2 * bin + 1]);
    data[0] = 0;
    return data;
}

/* Counts sums by the leading bits of their float, then walks down from the largest. */
static void choose_floors(float floors[N_LEVELS], const Geometry *geometry, const double *powers)
{
    uint32_t(*counts)[HISTOGRAM_BINS] = calloc(N_LEVELS, sizeof *counts);
    CHECK(counts);
    union {
        float value;
        uint32_t bits;
    } sum;
    for (uint32_t index = geometry->edge; index < geometry->end; index++) {
        double sums[N_LEVELS];
        harmonic_sums(sums, powers, index);
        for (uint32_t level = 0; level < N_LEVELS; level++) {
            sum.value = (float)sums[level];
            counts[level][sum.bits >> 15] += sum_is_searched(geometry, index, level);
        }
    }
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        uint32_t bin = HISTOGRAM_BINS - 1;
        for (uint32_t n_above = 0; bin > 0 && n_above + counts[level][bin - 1] <= WANTED_HITS;)
            n_above += counts[level][--bin];
        sum.bits = MIN(bin << 15, 0x7F800000U);
        floors[level] = sum.value;
    }
    free(counts);
}

static void screen(Engine *engine, ScreenBatch *batch)
{
    /* An engine must set all of these. */
    batch->n_hits = MAX_BATCH_HITS;
    batch->overflowed = true;
    batch->peak_power = NAN;
    CHECK_OK(engine->start(engine, batch, &test_error));
    if (engine->finish)
        CHECK_OK(engine->finish(engine, batch, &test_error));
}

static double error_share(Margin margin, double screened, double sum, uint32_t level)
{
    return fabs(sqrt(screened) - sqrt(sum)) /
           (margin.absolute * sqrt(1U << level) + margin.relative * sqrt(screened));
}

/* Marks the item's hits in `found`, a bit for each level, and returns the largest error share. */
static double check_hits(const ScreenBatch *batch, uint32_t item, const Geometry *geometry,
                         const double *powers, Margin margin, uint8_t *found)
{
    double worst = 0;
    for (const Hit *hit = batch->hits; hit < batch->hits + batch->n_hits; hit++) {
        CHECK(hit->item < batch->n_items && hit->level < N_LEVELS);
        if (hit->item != item)
            continue;
        CHECK(sum_is_searched(geometry, hit->index, hit->level));
        CHECK(hit->sum > batch->items[item].floors[hit->level]);
        CHECK(!(found[hit->index] >> hit->level & 1));
        found[hit->index] |= (uint8_t)(1U << hit->level);
        double sums[N_LEVELS];
        harmonic_sums(sums, powers, hit->index);
        const double share = error_share(margin, hit->sum, sums[hit->level], hit->level);
        CHECK_THAT(share <= 1, "N %u, M %u, item %u, index %u, level %u: %.9g for %.9g",
                   geometry->n_samples, geometry->padded_length, item, hit->index, hit->level,
                   hit->sum, sums[hit->level]);
        worst = fmax(worst, share);
    }
    return worst;
}

static void check_none_missing(const float floors[N_LEVELS], const Geometry *geometry,
                               const double *powers, Margin margin, const uint8_t *found)
{
    for (uint32_t index = geometry->edge; index < geometry->end; index++) {
        double sums[N_LEVELS];
        harmonic_sums(sums, powers, index);
        for (uint32_t level = 0; level < N_LEVELS; level++)
            CHECK_THAT(sums[level] <= floors[level] || found[index] >> level & 1 ||
                           !sum_is_searched(geometry, index, level) ||
                           margin_low(margin, sums[level], level) <= floors[level],
                       "N %u, M %u, index %u, level %u: %.9g is missing, above a floor of %.9g",
                       geometry->n_samples, geometry->padded_length, index, level, sums[level],
                       floors[level]);
    }
}

static double largest_of(const double *powers, uint32_t n_bins)
{
    double peak = 0;
    for (uint32_t bin = 0; bin < n_bins; bin++)
        peak = MAX(peak, powers[bin]);
    return peak;
}

/* Each item is held to the margin of its own peak, as it would be in a batch of one. */
static double check_batch(const Engine *engine, const ScreenBatch *batch, const Geometry *geometry,
                          double *const *powers)
{
    double worst = 0, batch_peak = 0;
    for (uint32_t item = 0; item < batch->n_items; item++)
        batch_peak = fmax(batch_peak, largest_of(powers[item], geometry->n_bins));
    if (engine->precision == PRECISION_COARSE && batch->peak_power > COARSE_PEAK_LIMIT) {
        CHECK(batch_peak > 0.99 * COARSE_PEAK_LIMIT);
        if (isinf(batch->peak_power))
            return 0;
    }
    CHECK_THAT(error_share(margin_for(engine->precision, batch_peak), batch->peak_power, batch_peak,
                           0) <= 1,
               "N %u, M %u: a peak of %.9g for %.9g", geometry->n_samples, geometry->padded_length,
               batch->peak_power, batch_peak);
    for (uint32_t item = 0; item < batch->n_items; item++) {
        const Margin margin =
            margin_for(engine->precision, largest_of(powers[item], geometry->n_bins));
        uint8_t *found = calloc(geometry->n_bins, 1);
        CHECK(found);
        worst = fmax(worst, check_hits(batch, item, geometry, powers[item], margin, found));
        if (!batch->overflowed)
            check_none_missing(batch->items[item].floors, geometry, powers[item], margin, found);
        free(found);
    }
    return worst;
}

const EngineTruth *engine_truth(const ScreenSeries *series, const Template *orbits, size_t n_orbits)
{
    EngineTruth *truth = test_memory(1, sizeof *truth);
    *truth = (EngineTruth){.geometry = series->geometry,
                           .batch = test_memory(1, sizeof *truth->batch),
                           .powers = test_memory(n_orbits, sizeof *truth->powers)};
    truth->batch->n_items = n_orbits;
    for (size_t k = 0; k < n_orbits; k++) {
        ScreenItem *item = &truth->batch->items[k];
        item->resampler = resampler_make(&orbits[k], &series->geometry);
        truth->powers[k] = true_powers(series, &item->resampler);
        choose_floors(item->floors, &series->geometry, truth->powers[k]);
    }
    return truth;
}

void engine_truth_set_floor(const EngineTruth *truth, uint32_t level, float floor_power)
{
    for (size_t item = 0; item < truth->batch->n_items; item++)
        truth->batch->items[item].floors[level] = floor_power;
}

double check_engine_against(Engine *engine, const EngineTruth *truth)
{
    screen(engine, truth->batch);
    CHECK(!truth->batch->overflowed);
    return check_batch(engine, truth->batch, &truth->geometry, truth->powers);
}

double check_engine(Engine *engine, const ScreenSeries *series, const Template *orbits,
                    size_t n_orbits)
{
    return check_engine_against(engine, engine_truth(series, orbits, n_orbits));
}

void check_engine_overflow(Engine *engine, const ScreenSeries *series, const Template *orbit)
{
    const Geometry *geometry = &series->geometry;
    ScreenBatch *batch = test_memory(1, sizeof *batch);
    batch->n_items = 1;
    batch->items[0].resampler = resampler_make(orbit, geometry);
    double *powers = true_powers(series, &batch->items[0].resampler);
    screen(engine, batch);
    CHECK(batch->n_hits <= MAX_BATCH_HITS);
    size_t n_sums = 0;
    for (uint32_t index = 0; index < geometry->end; index++)
        for (uint32_t level = 0; level < N_LEVELS; level++)
            n_sums += sum_is_searched(geometry, index, level);
    CHECK(batch->overflowed == (n_sums > MAX_BATCH_HITS));
    check_batch(engine, batch, geometry, &powers);
}
