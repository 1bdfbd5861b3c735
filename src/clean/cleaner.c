#include "clean/cleaner.h"

#include "base/memory.h"
#include "clean/bandpass.h"
#include "clean/bursts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_VALUES = 1 << 24 };
#define WORRYING_SHARE 0.25

/* All that was decided, for a later reading. */
typedef struct {
    ChannelScale *scales; /* [chunk][channel] */
    bool *in_burst;
    uint32_t *checksums; /* Of each batch's half sums. */
} Decisions;

struct Cleaner {
    const Observation *observation;
    bool no_mask, spares_pulse_trains;
    LagPool pool, pool_before_batch;
    Bandpass band;
    ChannelState *band_before_batch;
    uint64_t n_done, n_in_bursts, n_in_bad_channels;
    int64_t total;
    CleanBatch batch;
    ChannelMoments *moments, *first_moments;
    const ChannelMoments *with_pulses; /* One of those, to allow for in this look; or NULL. */
    float *half_sums, *scratch;
    bool *in_burst;
    Decisions decisions;
    bool is_repeating;
    MaskMap mask;
};

size_t clean_batch_length(const Observation *observation)
{
    const size_t n_chunks = BATCH_VALUES / CHUNK_LENGTH / observation->n_channels;
    return MIN(MAX(MIN(n_chunks, MAX_CHUNKS), 1) * CHUNK_LENGTH, observation->n_samples);
}

static size_t most_chunks(const Observation *observation)
{
    return (size_t)(observation->n_samples / CHUNK_LENGTH + 1);
}

uint64_t cleaner_memory_bytes(const Observation *observation)
{
    return (uint64_t)most_chunks(observation) *
           (observation->n_channels * sizeof(ChannelScale) + CHUNK_LENGTH + sizeof(uint32_t));
}

static bool allocate_decisions(Decisions *decisions, const Observation *observation, Error *err)
{
    const size_t n_chunks = most_chunks(observation);
    return (decisions->scales =
                allocate_large(n_chunks, observation->n_channels * sizeof(ChannelScale), err)) &&
           (decisions->in_burst = allocate(n_chunks, CHUNK_LENGTH, err)) &&
           (decisions->checksums = allocate(n_chunks, sizeof(uint32_t), err));
}

static bool allocate_arrays(Cleaner *cleaner, Error *err)
{
    const size_t n_channels = cleaner->observation->n_channels;
    const size_t length = clean_batch_length(cleaner->observation);
    const size_t n_sums = MAX(length / CHUNK_LENGTH, 1) * n_channels;
    CleanBatch *batch = &cleaner->batch;
    return (cleaner->band.channels = allocate(n_channels, sizeof(ChannelState), err)) &&
           (cleaner->band_before_batch = allocate(n_channels, sizeof(ChannelState), err)) &&
           (cleaner->moments = allocate(n_sums, sizeof(ChannelMoments), err)) &&
           (cleaner->first_moments = allocate(n_sums, sizeof(ChannelMoments), err)) &&
           (cleaner->half_sums = allocate(2 * length, sizeof(float), err)) &&
           (cleaner->scratch = allocate(MAX(2 * length, n_channels), sizeof(float), err)) &&
           (cleaner->in_burst = allocate(length, sizeof(bool), err)) &&
           (batch->is_not_noise = allocate(length, sizeof(bool), err)) &&
           (batch->sums = allocate(n_sums, sizeof(ChannelSums), err)) &&
           (batch->scales = allocate(n_sums, sizeof(ChannelScale), err)) &&
           (batch->half_sums = allocate(2 * length, sizeof(int32_t), err));
}

static Status set_up(Cleaner *cleaner, const CleanOptions *options, bool remembers, Error *err)
{
    const Observation *observation = cleaner->observation;
    if (!allocate_arrays(cleaner, err) ||
        (remembers && !allocate_decisions(&cleaner->decisions, observation, err)))
        return STATUS_NO_MEMORY;
    cleaner->no_mask = options->no_mask;
    cleaner->spares_pulse_trains = !options->cleans_as_1_0;
    cleaner->mask.n_rows = MIN(observation->n_channels, MASK_MAP_ROWS);
    cleaner->mask.n_columns =
        (uint32_t)MIN(MAX(observation->n_samples / CHUNK_LENGTH, 1), MASK_MAP_COLUMNS);
    cleaner->band.n_channels = observation->n_channels;
    cleaner->band.chunk_s = CHUNK_LENGTH * observation->sample_time_s;
    cleaner->band.scratch = cleaner->scratch;
    size_t n_ignored = 0;
    for (size_t c = 0; c < observation->n_channels; c++) {
        const bool ignored = frequency_is_ignored(options, observation->channel_mhz[c]);
        cleaner->band.channels[c].ignored = ignored;
        n_ignored += ignored;
    }
    if (n_ignored == observation->n_channels)
        return fail(err, STATUS_BAD_VALUE, "--ignore-mhz leaves no channel");
    return STATUS_OK;
}

Status cleaner_open(Cleaner **cleaner, const Observation *observation, const CleanOptions *options,
                    bool remembers, Error *err)
{
    *cleaner = NULL;
    Cleaner *opened = allocate(1, sizeof *opened, err);
    if (!opened)
        return STATUS_NO_MEMORY;
    opened->observation = observation;
    const Status status = set_up(opened, options, remembers, err);
    if (status == STATUS_OK)
        *cleaner = opened;
    else
        cleaner_close(opened);
    return status;
}

static size_t count_masked(const Cleaner *cleaner, size_t chunk)
{
    const size_t n_channels = cleaner->observation->n_channels;
    size_t n_masked = 0;
    for (size_t c = 0; c < n_channels; c++)
        n_masked += cleaner->batch.scales[chunk * n_channels + c].gain == 0;
    return n_masked;
}

/* Sets the batch's scales from its sums. Returns true if MASK_ALL would have masked more. */
static bool follow_band(Cleaner *cleaner, MaskRule rule)
{
    const CleanBatch *batch = &cleaner->batch;
    const size_t n_channels = cleaner->observation->n_channels;
    size_t n_measured[MAX_CHUNKS] = {0};
    for (size_t k = 0; k < batch->n_chunks; k++) {
        for (size_t t = 0; t < chunk_length(batch, k); t++)
            n_measured[k] += !batch->is_not_noise[k * CHUNK_LENGTH + t];
        for (size_t i = k * n_channels; i < (k + 1) * n_channels; i++)
            cleaner->moments[i] = channel_moments_of(&batch->sums[i], n_measured[k]);
    }
    bandpass_begin_batch(&cleaner->band, cleaner->moments, batch->n_chunks, rule);
    if (cleaner->with_pulses)
        bandpass_allow_for_pulses(&cleaner->band, cleaner->with_pulses, batch->n_chunks);
    bool is_lenient = false;
    for (size_t k = 0; k < batch->n_chunks; k++)
        is_lenient |= bandpass_follow(&cleaner->band, batch->scales + k * n_channels,
                                      cleaner->moments + k * n_channels, n_measured[k], rule);
    return is_lenient;
}

static size_t find_bursts(Cleaner *cleaner)
{
    const CleanBatch *batch = &cleaner->batch;
    size_t most_live = 0;
    for (size_t k = 0; k < batch->n_chunks; k++) {
        const size_t n_live = cleaner->observation->n_channels - count_masked(cleaner, k);
        most_live = MAX(most_live, n_live);
    }
    for (size_t i = 0; i < 2 * batch->count; i++)
        cleaner->half_sums[i] = (float)batch->half_sums[i] / LEVELS_PER_SIGMA;
    const HalfBands halves = {cleaner->half_sums, cleaner->half_sums + batch->count, batch->count,
                              sqrtf((float)most_live)};
    cleaner->pool = cleaner->pool_before_batch;
    return bursts_find(cleaner->in_burst, batch->is_not_noise, &halves,
                       cleaner->spares_pulse_trains ? &cleaner->pool : NULL, cleaner->scratch);
}

/* Normalises the batch, measured without the bursts and pulses flagged so far, and flags them
 * afresh. Sets *is_suspect if it saw anything that calls for a second look. */
static Status look(Cleaner *cleaner, CleanPasses *passes, MaskRule rule, bool *is_suspect,
                   Error *err)
{
    TRY(passes->measure(passes, &cleaner->batch, err));
    cleaner->batch.is_new = false;
    *is_suspect = follow_band(cleaner, rule);
    TRY(passes->normalise(passes, &cleaner->batch, err));
    *is_suspect = rule != MASK_NOTHING && (find_bursts(cleaner) > 0 || *is_suspect);
    return STATUS_OK;
}

/* The second look measures without the parts of pulses that showed in the sum of all channels, so
 * the first knows their size better, unless it has interference in it too. */
static void expect_pulses(Cleaner *cleaner)
{
    const CleanBatch *batch = &cleaner->batch;
    memcpy(cleaner->first_moments, cleaner->moments,
           batch->n_chunks * cleaner->observation->n_channels * sizeof(ChannelMoments));
    cleaner->with_pulses =
        memchr(cleaner->in_burst, true, batch->count) ? cleaner->moments : cleaner->first_moments;
}

static Status clean_batch(Cleaner *cleaner, CleanPasses *passes, Error *err)
{
    CleanBatch *batch = &cleaner->batch;
    const size_t band_bytes = cleaner->observation->n_channels * sizeof(ChannelState);
    memset(batch->is_not_noise, 0, batch->count * sizeof(bool));
    memset(cleaner->in_burst, 0, batch->count * sizeof(bool));
    memcpy(cleaner->band_before_batch, cleaner->band.channels, band_bytes);
    cleaner->pool_before_batch = cleaner->pool;
    cleaner->with_pulses = NULL;
    bool is_suspect;
    TRY(look(cleaner, passes, cleaner->no_mask ? MASK_NOTHING : MASK_NARROW, &is_suspect, err));
    if (cleaner->spares_pulse_trains && bandpass_has_many_outliers(&cleaner->band))
        expect_pulses(cleaner);
    if (!is_suspect && !cleaner->with_pulses)
        return STATUS_OK;
    /* Bursts show only in normalised data, and would spoil the levels that normalise it. */
    memcpy(cleaner->band.channels, cleaner->band_before_batch, band_bytes);
    TRY(look(cleaner, passes, MASK_ALL, &is_suspect, err));
    return passes->clear(passes, batch->column, batch->count, cleaner->in_burst, err);
}

static void map_chunk(Cleaner *cleaner, size_t chunk)
{
    const CleanBatch *batch = &cleaner->batch;
    MaskMap *map = &cleaner->mask;
    const size_t n_channels = cleaner->observation->n_channels, length = chunk_length(batch, chunk);
    const uint64_t n_chunks = MAX(cleaner->observation->n_samples / CHUNK_LENGTH, 1);
    const size_t column = (size_t)(MIN(cleaner->n_done / CHUNK_LENGTH + chunk, n_chunks - 1) *
                                   map->n_columns / n_chunks);
    size_t n_in_bursts = 0;
    for (size_t t = 0; t < length; t++)
        n_in_bursts += cleaner->in_burst[chunk * CHUNK_LENGTH + t];
    for (size_t row = 0, c = 0; row < map->n_rows; row++) {
        const size_t end = (row + 1) * n_channels / map->n_rows;
        size_t n_masked = 0;
        map->n_samples[row][column] += (double)((end - c) * length);
        for (; c < end; c++)
            n_masked += batch->scales[chunk * n_channels + c].gain == 0 ? length : n_in_bursts;
        map->n_masked[row][column] += (double)n_masked;
    }
}

const MaskMap *cleaner_mask(const Cleaner *cleaner)
{
    return &cleaner->mask;
}

static uint32_t half_sums_checksum(const CleanBatch *batch)
{
    uint32_t checksum = 0;
    for (uint32_t i = 0; i < 2 * batch->count; i++)
        checksum += ROW_WEIGHT(i) * (uint32_t)batch->half_sums[i];
    return checksum;
}

static void remember_batch(Cleaner *cleaner)
{
    const CleanBatch *batch = &cleaner->batch;
    const Decisions *decisions = &cleaner->decisions;
    const size_t chunk = (size_t)(cleaner->n_done / CHUNK_LENGTH),
                 n_channels = cleaner->observation->n_channels;
    memcpy(decisions->scales + chunk * n_channels, batch->scales,
           batch->n_chunks * n_channels * sizeof(ChannelScale));
    memcpy(decisions->in_burst + cleaner->n_done, cleaner->in_burst, batch->count);
    decisions->checksums[chunk] = half_sums_checksum(batch);
}

static Status repeat_batch(Cleaner *cleaner, CleanPasses *passes, Error *err)
{
    const Decisions *decisions = &cleaner->decisions;
    const size_t chunk = (size_t)(cleaner->n_done / CHUNK_LENGTH);
    const bool *in_burst = decisions->in_burst + cleaner->n_done;
    CleanBatch batch = cleaner->batch;
    batch.scales = decisions->scales + chunk * cleaner->observation->n_channels;
    cleaner->n_done += batch.count;
    TRY(passes->normalise(passes, &batch, err));
    if (half_sums_checksum(&batch) != decisions->checksums[chunk])
        return passes->window.kit ? wrong_numbers(err, "spectra differ from the first reading's")
                                  : fail(err, STATUS_FILE, "the input changed while it was in use");
    return memchr(in_burst, true, batch.count)
               ? passes->clear(passes, batch.column, batch.count, in_burst, err)
               : STATUS_OK;
}

void cleaner_rewind(Cleaner *cleaner)
{
    cleaner->is_repeating = true;
    cleaner->n_done = 0;
}

Status cleaner_next(Cleaner *cleaner, CleanPasses *passes, const void *spectra, size_t count,
                    size_t column, Error *err)
{
    const Observation *observation = cleaner->observation;
    CleanBatch *batch = &cleaner->batch;
    batch->spectra = spectra;
    batch->count = count;
    batch->n_chunks = MAX(count / CHUNK_LENGTH, 1);
    batch->column = column;
    batch->is_new = spectra != NULL;
    batch->number = (size_t)(cleaner->n_done / clean_batch_length(observation));
    if (cleaner->is_repeating)
        return repeat_batch(cleaner, passes, err);
    TRY(clean_batch(cleaner, passes, err));
    if (cleaner->decisions.scales)
        remember_batch(cleaner);
    for (size_t k = 0; k < batch->n_chunks; k++) {
        cleaner->n_in_bad_channels += count_masked(cleaner, k) * chunk_length(batch, k);
        map_chunk(cleaner, k);
    }
    for (size_t t = 0; t < count; t++) {
        cleaner->n_in_bursts += cleaner->in_burst[t];
        if (!cleaner->in_burst[t])
            cleaner->total += (int64_t)batch->half_sums[t] + batch->half_sums[count + t];
    }
    cleaner->n_done += count;
    if (cleaner->n_in_bad_channels == observation->n_samples * observation->n_channels)
        return fail(err, STATUS_BAD_VALUE, "every channel of the input is constant or masked");
    return STATUS_OK;
}

int64_t cleaner_total(const Cleaner *cleaner)
{
    return cleaner->total;
}

void cleaner_log_masked(const Cleaner *cleaner, const Caller *caller)
{
    const double n_done = (double)MAX(cleaner->n_done, 1);
    const double in_bad_channels =
        (double)cleaner->n_in_bad_channels / n_done / cleaner->observation->n_channels;
    const double in_bursts = (double)cleaner->n_in_bursts / n_done; /* The two may overlap. */
    const bool worrying = in_bad_channels + in_bursts > WORRYING_SHARE && !cleaner->no_mask;
    if (in_bad_channels + in_bursts > 0)
        log_line(caller, worrying ? LOG_WARN : LOG_INFO,
                 "masked %.3g%% of the data in bad channels and %.3g%% in bursts%s",
                 100 * in_bad_channels, 100 * in_bursts,
                 worrying ? "; for a very bright pulsar, try --no-mask" : "");
}

void cleaner_close(Cleaner *cleaner)
{
    if (!cleaner)
        return;
    void *const arrays[] = {
        cleaner->band.channels,      cleaner->band_before_batch,  cleaner->moments,
        cleaner->first_moments,      cleaner->half_sums,          cleaner->scratch,
        cleaner->in_burst,           cleaner->batch.is_not_noise, cleaner->batch.sums,
        cleaner->batch.scales,       cleaner->batch.half_sums,    cleaner->decisions.in_burst,
        cleaner->decisions.checksums};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    free_large(cleaner->decisions.scales);
    free(cleaner);
}
