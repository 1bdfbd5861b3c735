#include "clean/cleaner.h"

#include "base/caller.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "clean/add_rows.h"
#include "clean/bandpass.h"
#include "clean/bursts.h"
#include "clean/normalise.h"
#include "telescope/downsample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A batch of spectra is read at once, and judged in chunks. */
enum { CHUNK_LENGTH = 1024, MAX_CHUNKS = 16, BATCH_VALUES = 1 << 24 };

#define WORRYING_SHARE 0.25

struct Cleaner {
    Reader *reader;
    Caller caller;
    Observation observation;
    CleanOptions options;
    Bandpass band;
    ChannelState *band_before_batch;
    size_t batch_length;
    uint64_t n_done, n_in_bursts, n_in_bad_channels;

    /* The batch under way. */
    size_t count, n_chunks, stride;
    float *spectra, *channels;
    size_t *row_offsets; /* Of each channel in `channels`. */
    ChannelMoments *moments;
    ChannelScale *scales;
    size_t n_measured[MAX_CHUNKS];
    float *half_sums, *scratch;
    bool *in_burst, *is_not_noise;
};

static bool allocate_arrays(Cleaner *cleaner, Error *err)
{
    const size_t n_channels = cleaner->observation.n_channels, length = cleaner->batch_length;
    const size_t n_cells = MAX(length / CHUNK_LENGTH, 1) * n_channels;
    cleaner->band.channels = allocate(n_channels, sizeof(ChannelState), err);
    cleaner->band_before_batch = allocate(n_channels, sizeof(ChannelState), err);
    cleaner->spectra = allocate_large(length * n_channels, sizeof(float), err);
    cleaner->row_offsets = allocate(n_channels, sizeof(size_t), err);
    cleaner->moments = allocate(n_cells, sizeof(ChannelMoments), err);
    cleaner->scales = allocate(n_cells, sizeof(ChannelScale), err);
    cleaner->half_sums = allocate(2 * length, sizeof(float), err);
    cleaner->scratch = allocate(MAX(2 * length, n_channels), sizeof(float), err);
    cleaner->in_burst = allocate(length, sizeof(bool), err);
    cleaner->is_not_noise = allocate(length, sizeof(bool), err);
    return cleaner->band.channels && cleaner->band_before_batch && cleaner->spectra &&
           cleaner->row_offsets && cleaner->moments && cleaner->scales && cleaner->half_sums &&
           cleaner->scratch && cleaner->in_burst && cleaner->is_not_noise;
}

static Status set_up(Cleaner *cleaner, Error *err)
{
    Observation *observation = &cleaner->observation;
    TRY(observation_downsample(observation, reader_observation(cleaner->reader),
                               cleaner->options.downsample, err));
    const size_t n_chunks = BATCH_VALUES / CHUNK_LENGTH / observation->n_channels;
    cleaner->batch_length =
        MIN(MAX(MIN(n_chunks, MAX_CHUNKS), 1) * CHUNK_LENGTH, observation->n_samples);
    if (!allocate_arrays(cleaner, err))
        return STATUS_NO_MEMORY;
    cleaner->band.n_channels = observation->n_channels;
    cleaner->band.chunk_s = CHUNK_LENGTH * observation->sample_time_s;
    cleaner->band.scratch = cleaner->scratch;
    size_t n_ignored = 0;
    for (size_t c = 0; c < observation->n_channels; c++) {
        const bool ignored = frequency_is_ignored(&cleaner->options, observation->channel_mhz[c]);
        cleaner->band.channels[c].ignored = ignored;
        n_ignored += ignored;
    }
    if (n_ignored == observation->n_channels)
        return fail(err, STATUS_BAD_VALUE, "--ignore-mhz leaves no channel");
    return STATUS_OK;
}

Status cleaner_open(Cleaner **cleaner, Reader *reader, const CleanOptions *options,
                    const Caller *caller, Error *err)
{
    *cleaner = NULL;
    Cleaner *opened = allocate(1, sizeof *opened, err);
    if (!opened)
        return STATUS_NO_MEMORY;
    opened->reader = reader;
    opened->options = *options;
    opened->options.downsample = MAX(options->downsample, 1);
    opened->caller = *caller;
    const Status status = set_up(opened, err);
    if (status == STATUS_OK)
        *cleaner = opened;
    else
        cleaner_close(opened);
    return status;
}

const Observation *cleaner_observation(const Cleaner *cleaner)
{
    return &cleaner->observation;
}

size_t cleaner_batch_length(const Cleaner *cleaner)
{
    return cleaner->batch_length;
}

/* The last chunk also takes what is left over. */
static size_t chunk_length(const Cleaner *cleaner, size_t chunk)
{
    return chunk + 1 < cleaner->n_chunks ? CHUNK_LENGTH : cleaner->count - chunk * CHUNK_LENGTH;
}

static void measure_chunk(void *context, size_t chunk, unsigned worker)
{
    (void)worker;
    Cleaner *cleaner = context;
    const size_t n_channels = cleaner->observation.n_channels, first = chunk * CHUNK_LENGTH;
    cleaner->n_measured[chunk] = channel_moments_measure(
        cleaner->moments + chunk * n_channels, cleaner->spectra + first * n_channels,
        chunk_length(cleaner, chunk), n_channels, cleaner->is_not_noise + first);
}

static void normalise_and_sum(void *context, size_t chunk, unsigned worker)
{
    (void)worker;
    Cleaner *cleaner = context;
    const size_t n_channels = cleaner->observation.n_channels, first = chunk * CHUNK_LENGTH;
    const size_t length = chunk_length(cleaner, chunk);
    NormaliseChunk *normalise = FOR_VECTORS(cleaner->caller.vectors, normalise_chunk_plain,
                                            normalise_chunk_avx2, normalise_chunk_avx2);
    normalise(cleaner->channels + first, cleaner->stride, cleaner->spectra + first * n_channels,
              length, n_channels, cleaner->scales + chunk * n_channels);
    const size_t bounds[] = {0, n_channels / 2, n_channels};
    for (size_t half = 0; half < 2 && !cleaner->options.no_mask; half++)
        add_rows_for(cleaner->caller.vectors)(
            cleaner->half_sums + half * cleaner->count + first, length, cleaner->channels + first,
            cleaner->row_offsets + bounds[half], bounds[half + 1] - bounds[half], 1);
}

static size_t count_masked(const Cleaner *cleaner, size_t chunk)
{
    const size_t n_channels = cleaner->observation.n_channels;
    size_t n_masked = 0;
    for (size_t c = 0; c < n_channels; c++)
        n_masked += cleaner->scales[chunk * n_channels + c].gain == 0;
    return n_masked;
}

/* Normalises the batch, measured without the bursts and pulses flagged so far, and flags them
 * afresh. Returns true if it saw anything that calls for a second look. */
static bool normalise_batch(Cleaner *cleaner, MaskRule rule)
{
    const size_t n_channels = cleaner->observation.n_channels;
    parallel_for(&cleaner->caller, cleaner->n_chunks, measure_chunk, cleaner);
    bandpass_begin_batch(&cleaner->band, cleaner->moments, cleaner->n_chunks, rule);
    bool suspect = false;
    size_t most_live = 0;
    for (size_t k = 0; k < cleaner->n_chunks; k++) {
        suspect |= bandpass_follow(&cleaner->band, cleaner->scales + k * n_channels,
                                   cleaner->moments + k * n_channels, cleaner->n_measured[k], rule);
        const size_t n_live = n_channels - count_masked(cleaner, k);
        most_live = MAX(most_live, n_live);
    }
    parallel_for(&cleaner->caller, cleaner->n_chunks, normalise_and_sum, cleaner);
    if (rule == MASK_NOTHING)
        return false;
    const HalfBands halves = {cleaner->half_sums, cleaner->half_sums + cleaner->count,
                              cleaner->count, sqrtf((float)most_live)};
    return bursts_find(cleaner->in_burst, cleaner->is_not_noise, &halves, cleaner->scratch) > 0 ||
           suspect;
}

static void blank_bursts(Cleaner *cleaner)
{
    for (size_t first = 0, end; first < cleaner->count; first = end + 1) {
        end = burst_end(cleaner->in_burst, first, cleaner->count);
        cleaner->n_in_bursts += end - first;
        for (size_t c = 0; end > first && c < cleaner->observation.n_channels; c++)
            memset(cleaner->channels + cleaner->row_offsets[c] + first, 0,
                   (end - first) * sizeof(float));
    }
}

static void clean_batch(Cleaner *cleaner)
{
    const size_t band_bytes = cleaner->observation.n_channels * sizeof(ChannelState);
    memset(cleaner->is_not_noise, 0, cleaner->count * sizeof(bool));
    memcpy(cleaner->band_before_batch, cleaner->band.channels, band_bytes);
    /* Bursts show only in normalised data, and would spoil the levels that normalise it. */
    if (normalise_batch(cleaner, cleaner->options.no_mask ? MASK_NOTHING : MASK_NARROW)) {
        memcpy(cleaner->band.channels, cleaner->band_before_batch, band_bytes);
        normalise_batch(cleaner, MASK_ALL);
        blank_bursts(cleaner);
    }
    for (size_t k = 0; k < cleaner->n_chunks; k++)
        cleaner->n_in_bad_channels += count_masked(cleaner, k) * chunk_length(cleaner, k);
}

Status cleaner_next(Cleaner *cleaner, float *channels, size_t stride, size_t *count, Error *err)
{
    const Observation *observation = &cleaner->observation;
    *count = MIN(cleaner->batch_length, observation->n_samples - cleaner->n_done);
    if (*count == 0)
        return STATUS_OK;
    TRY(read_downsampled(cleaner->reader, cleaner->options.downsample, cleaner->n_done, *count,
                         cleaner->spectra, err));
    cleaner->count = *count;
    cleaner->n_chunks = MAX(*count / CHUNK_LENGTH, 1);
    cleaner->channels = channels;
    cleaner->stride = stride;
    for (size_t c = 0; c < observation->n_channels; c++)
        cleaner->row_offsets[c] = c * stride;
    clean_batch(cleaner);
    cleaner->n_done += *count;
    if (cleaner->n_in_bad_channels == observation->n_samples * observation->n_channels)
        return fail(err, STATUS_BAD_VALUE, "every channel of the input is constant or masked");
    return STATUS_OK;
}

MaskedShares cleaner_masked(const Cleaner *cleaner)
{
    const double n_done = (double)MAX(cleaner->n_done, 1);
    return (MaskedShares){
        .in_bad_channels =
            (double)cleaner->n_in_bad_channels / n_done / cleaner->observation.n_channels,
        .in_bursts = (double)cleaner->n_in_bursts / n_done,
    };
}

void cleaner_log_masked(const Cleaner *cleaner)
{
    const MaskedShares masked = cleaner_masked(cleaner);
    const double total = masked.in_bad_channels + masked.in_bursts;
    const bool worrying = total > WORRYING_SHARE && !cleaner->options.no_mask;
    if (total > 0)
        log_line(&cleaner->caller, worrying ? LOG_WARN : LOG_INFO,
                 "masked %.3g%% of the data in bad channels and %.3g%% in bursts%s",
                 100 * masked.in_bad_channels, 100 * masked.in_bursts,
                 worrying ? "; for a very bright pulsar, try --no-mask" : "");
}

void cleaner_close(Cleaner *cleaner)
{
    if (!cleaner)
        return;
    free(cleaner->band.channels);
    free(cleaner->band_before_batch);
    free_large(cleaner->spectra);
    free(cleaner->row_offsets);
    free(cleaner->moments);
    free(cleaner->scales);
    free(cleaner->half_sums);
    free(cleaner->scratch);
    free(cleaner->in_burst);
    free(cleaner->is_not_noise);
    free(cleaner);
}
