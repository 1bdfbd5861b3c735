#include "search/prepared.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/whiten.h"

#include <zlib.h>

/* Work is cut into a fixed number of slices, so that no sum depends on the thread count. */
enum { N_SLICES = 64 };

typedef struct {
    const float *input;
    double *samples;
    size_t n_samples;
    double offset;
    uint32_t checksums[N_SLICES];
    double totals[N_SLICES];
} Slices;

static size_t slice_start(const Slices *slices, size_t slice)
{
    return slices->n_samples * slice / N_SLICES;
}

static void checksum_slice(void *context, size_t slice, unsigned worker)
{
    (void)worker;
    Slices *slices = context;
    const size_t start = slice_start(slices, slice), end = slice_start(slices, slice + 1);
    slices->checksums[slice] = (uint32_t)crc32_z(0, (const Bytef *)(slices->input + start),
                                                 (end - start) * sizeof *slices->input);
}

static void widen_slice(void *context, size_t slice, unsigned worker)
{
    (void)worker;
    const Slices *slices = context;
    /* Less the first sample, so that a constant series comes out as exact zeros. */
    const double first = slices->input[0];
    for (size_t i = slice_start(slices, slice), end = slice_start(slices, slice + 1); i < end; i++)
        slices->samples[i] = slices->input[i] - first;
}

static void sum_slice(void *context, size_t slice, unsigned worker)
{
    (void)worker;
    Slices *slices = context;
    double total = 0;
    for (size_t i = slice_start(slices, slice), end = slice_start(slices, slice + 1); i < end; i++)
        total += slices->samples[i];
    slices->totals[slice] = total;
}

static void centre_slice(void *context, size_t slice, unsigned worker)
{
    (void)worker;
    Slices *slices = context;
    const double offset = slices->offset;
    double energy = 0;
    for (size_t i = slice_start(slices, slice), end = slice_start(slices, slice + 1); i < end;
         i++) {
        const double centred = slices->samples[i] - offset;
        slices->samples[i] = centred;
        energy += centred * centred;
    }
    slices->totals[slice] = energy;
}

static double total_over_slices(Slices *slices, ParallelTask task, const Caller *caller)
{
    parallel_for(caller, N_SLICES, task, slices);
    double total = 0;
    for (size_t slice = 0; slice < N_SLICES; slice++)
        total += slices->totals[slice];
    return total;
}

static uint32_t settings_checksum(const SearchSettings *settings, NoiseEstimate noise)
{
    const double flags[] = {
        settings->f0_hz, settings->false_alarm,  settings->padding, settings->box,
        noise,           settings->padded_length};
    return (uint32_t)crc32_z(0, (const Bytef *)flags, sizeof flags);
}

/* Part of the checkpoint format: the input's checksum above that of everything else. */
void prepared_series_identify(PreparedSeries *prepared, const float *samples, uint32_t checksum,
                              const ZapList *zaps, const Caller *caller)
{
    const Geometry *geometry = &prepared->geometry;
    const SearchSettings *settings = &prepared->settings;
    Slices slices = {.input = samples, .n_samples = geometry->n_samples, .checksums = {checksum}};
    if (!checksum)
        parallel_for(caller, N_SLICES, checksum_slice, &slices);
    const double input[] = {geometry->n_samples, geometry->sample_time_s};
    uLong high = crc32_z(0, (const Bytef *)input, sizeof input);
    high = crc32_z(high, (const Bytef *)slices.checksums, sizeof slices.checksums);
    uLong low = settings_checksum(settings, settings->noise);
    if (settings->noise != NOISE_UNMEASURED && zaps && zaps->count > 0)
        low = crc32_z(low, (const Bytef *)zaps->ranges, zaps->count * sizeof *zaps->ranges);
    prepared->fingerprint = (uint64_t)high << 32 | low;
    if (settings->noise == NOISE_SMOOTH_CURVE)
        prepared->float32_fingerprint = settings_checksum(settings, NOISE_UNMEASURED);
    else if (settings->noise == NOISE_RUNNING_MEDIAN && settings->padded_length > 0)
        prepared->float32_fingerprint = (uint32_t)low;
}

static Status prepare(PreparedSeries *prepared, Series *series, uint32_t checksum,
                      const ZapList *zaps, const Caller *caller, Error *err)
{
    TRY(geometry_init(&prepared->geometry, &prepared->settings, series->n_samples,
                      series->sample_time_s, err));
    Slices slices = {.input = series->samples, .n_samples = series->n_samples};
    prepared_series_identify(prepared, series->samples, checksum, zaps, caller);
    if (prepared->settings.noise != NOISE_UNMEASURED) {
        TRY(whiten_series(&prepared->samples, series, &prepared->geometry, &prepared->settings,
                          zaps, caller, err));
        slices.samples = prepared->samples;
    } else {
        prepared->samples = slices.samples = allocate_large(slices.n_samples, sizeof(double), err);
        if (!prepared->samples)
            return STATUS_NO_MEMORY;
        parallel_for(caller, N_SLICES, widen_slice, &slices);
    }
    slices.offset = total_over_slices(&slices, sum_slice, caller) / (double)slices.n_samples;
    prepared->mean_power =
        total_over_slices(&slices, centre_slice, caller) / prepared->geometry.padded_length;
    return STATUS_OK;
}

Status prepare_series(PreparedSeries *prepared, Series *series, uint32_t checksum,
                      const SearchSettings *settings, const ZapList *zaps, const Caller *caller,
                      Error *err)
{
    *prepared = (PreparedSeries){.settings = *settings};
    const Status status = prepare(prepared, series, checksum, zaps, caller, err);
    free_large(series->samples);
    series->samples = NULL;
    if (status != STATUS_OK)
        prepared_series_free(prepared);
    return status;
}

void prepared_series_free(PreparedSeries *prepared)
{
    free_large(prepared->samples);
    *prepared = (PreparedSeries){0};
}
