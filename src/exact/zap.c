#include "exact/zap.h"

#include "base/memory.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The generator cannot skip ahead, so these keep an absurd list from taking hours. */
enum { MAX_WASTED_BINS = 1 << 22, MAX_BAND_COVERINGS = 8 };

/* Inclusive, and in double because a range may lie anywhere. */
typedef struct {
    double first, last;
} BinRange;

static BinRange bins_of(ZapRange range, const Geometry *geometry)
{
    return (BinRange){floor(range.low_hz * geometry->padded_duration_s + 0.5),
                      floor(range.high_hz * geometry->padded_duration_s + 0.5)};
}

static BinRange cut_to_band(BinRange bins, const Geometry *geometry)
{
    return (BinRange){fmax(bins.first, 0), fmin(bins.last, geometry->n_bins - 1)};
}

static double count_bins(BinRange bins)
{
    return fmax(bins.last - bins.first + 1, 0);
}

static Status check_coverage(const ZapList *zaps, const Geometry *geometry, Error *err)
{
    double n_zapped = 0;
    for (size_t i = 0; i < zaps->count; i++)
        n_zapped += count_bins(cut_to_band(bins_of(zaps->ranges[i], geometry), geometry));
    if (n_zapped > fmax(MAX_WASTED_BINS, (double)MAX_BAND_COVERINGS * geometry->n_bins))
        return fail(err, STATUS_BAD_VALUE,
                    "the zap list's ranges cover the spectrum %.1f times over; the limit is %d",
                    n_zapped / geometry->n_bins, MAX_BAND_COVERINGS);
    return STATUS_OK;
}

static double noise_sigma(const Geometry *geometry, const SearchSettings *settings)
{
    const double padding = settings->padded_length
                               ? (double)geometry->padded_length / geometry->n_samples
                               : settings->padding;
    return sqrt(padding / 2);
}

static Geometry band_of(uint32_t length, double sample_time_s)
{
    return (Geometry){.n_bins = length / 2 + 1, .padded_duration_s = length * sample_time_s};
}

Status zap_check(const ZapList *zaps, uint32_t length, double sample_time_s, Error *err)
{
    const Geometry band = band_of(length, sample_time_s);
    return zaps ? check_coverage(zaps, &band, err) : STATUS_OK;
}

Status zap_empty(const ZapList *zaps, uint32_t length, double sample_time_s, ZapStore store,
                 void *context, Error *err)
{
    if (!zaps)
        return STATUS_OK;
    const Geometry band = band_of(length, sample_time_s);
    TRY(check_coverage(zaps, &band, err));
    for (size_t i = 0; i < zaps->count; i++) {
        const BinRange bins = cut_to_band(bins_of(zaps->ranges[i], &band), &band);
        for (uint32_t j = 0, count = (uint32_t)count_bins(bins); j < count; j++)
            store(context, (uint32_t)bins.first + j, (Amplitude){0});
    }
    return STATUS_OK;
}

Status zap_draw_noise(const ZapList *zaps, const Geometry *geometry, const SearchSettings *settings,
                      float first_sample, ZapStore store, void *context, Error *err)
{
    if (!zaps)
        return STATUS_OK;
    TRY(check_coverage(zaps, geometry, err));
    /* gsl_rng_alloc() would abort when memory runs out. */
    const gsl_rng generator = {gsl_rng_taus2, allocate(1, gsl_rng_taus2->size, err)};
    if (!generator.state)
        return STATUS_NO_MEMORY;
    int32_t seed;
    memcpy(&seed, &first_sample, sizeof seed);
    gsl_rng_set(&generator, (unsigned long)seed);

    const double sigma = noise_sigma(geometry, settings);
    double n_wasted = 0;
    for (size_t i = 0; i < zaps->count; i++) {
        BinRange bins = bins_of(zaps->ranges[i], geometry);
        const BinRange in_band = cut_to_band(bins, geometry);
        const double n_outside = count_bins(bins) - count_bins(in_band);
        if (n_wasted + n_outside <= MAX_WASTED_BINS)
            n_wasted += n_outside;
        else
            bins = in_band;
        const uint32_t count = (uint32_t)count_bins(bins);
        for (uint32_t j = 0; j < count; j++) {
            const double re = gsl_ran_gaussian_ziggurat(&generator, sigma);
            const double im = gsl_ran_gaussian_ziggurat(&generator, sigma);
            const double bin = bins.first + j;
            if (bin >= in_band.first && bin <= in_band.last)
                store(context, (uint32_t)bin, (Amplitude){re, im});
        }
    }
    free(generator.state);
    return STATUS_OK;
}

static int by_first_bin(const void *left, const void *right)
{
    const uint32_t a = ((const BinSpan *)left)->first, b = ((const BinSpan *)right)->first;
    return (a > b) - (a < b);
}

static void list_spans(ZapSpans *spans)
{
    const Geometry band = band_of(spans->length, spans->sample_time_s);
    BinSpan *all = spans->spans;
    size_t n_listed = 0;
    for (size_t i = 0; i < spans->list.count; i++) {
        const BinRange bins = cut_to_band(bins_of(spans->list.ranges[i], &band), &band);
        if (count_bins(bins) > 0)
            all[n_listed++] = (BinSpan){(uint32_t)bins.first, (uint32_t)bins.last + 1};
    }
    qsort(all, n_listed, sizeof *all, by_first_bin);
    for (size_t i = 0; i < n_listed; i++) {
        if (spans->count > 0 && all[i].first <= all[spans->count - 1].end)
            all[spans->count - 1].end = MAX(all[spans->count - 1].end, all[i].end);
        else
            all[spans->count++] = all[i];
    }
    for (size_t i = 0; i < spans->count; i++)
        spans->n_bins += all[i].end - all[i].first;
}

Status zap_spans_update(ZapSpans *spans, const ZapList *zaps, uint32_t length, double sample_time_s,
                        Error *err)
{
    const size_t count = zaps ? zaps->count : 0, size = count * sizeof(ZapRange);
    if (spans->length == length && spans->sample_time_s == sample_time_s &&
        spans->list.count == count &&
        (count == 0 || memcmp(spans->list.ranges, zaps->ranges, size) == 0))
        return STATUS_OK;
    TRY(zap_check(zaps, length, sample_time_s, err));
    zap_spans_free(spans);
    spans->spans = allocate(count, sizeof(BinSpan), err);
    spans->list.ranges = allocate(count, sizeof(ZapRange), err);
    if (!spans->spans || !spans->list.ranges)
        return STATUS_NO_MEMORY;
    if (count > 0)
        memcpy(spans->list.ranges, zaps->ranges, size);
    spans->list.count = count;
    spans->length = length;
    spans->sample_time_s = sample_time_s;
    list_spans(spans);
    return STATUS_OK;
}

void zap_spans_free(ZapSpans *spans)
{
    free(spans->spans);
    free(spans->list.ranges);
    *spans = (ZapSpans){0};
}
