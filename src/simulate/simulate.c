#include "simulate/simulate.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "model/series.h"
#include "os/file.h"
#include "telescope/series_writer.h"
#include "telescope/sigproc/header.h"
#include "telescope/wapp/writer.h"

#include <assert.h>
#include <gsl/gsl_randist.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The power falls by this share of its mean from the top of the band to the bottom. */
#define BAND_SLOPE 0.3
/* Leaves 8 bits room for a pulse of 10 sigmas. */
#define FILTERBANK_LEVEL 96.0
#define FILTERBANK_NOISE_SHARE 0.125
/* Gaussian noise any stronger would often make the power negative. */
#define MOST_NOISE_SHARE 0.25
enum { BLOCK_VALUES = 1 << 17, BLOCKS_PER_THREAD = 8, MOST_BLOCKS = 256 };

/* Spectra on their way to a file, in blocks that each have their own memory and random stream. */
typedef struct {
    const Simulation *simulation;
    const PulseTrain *train;
    WappWriter *wapp; /* NULL for a filterbank. */
    float *band_shape;
    float noise_share;
    size_t block_length, spectrum_bytes, n_blocks;
    uint64_t first_block;
    float *spectra;
    uint8_t *bytes;
    /* The round before, which is written while this one is made. */
    uint8_t *earlier_bytes;
    size_t n_earlier_spectra;
    FILE *stream;
} Recording;

/* One to one, so no two blocks of a file get the same stream. */
static uint32_t scramble(uint32_t value)
{
    for (int round = 0; round < 3; round++)
        value = (value ^ (value >> 15)) * 0x9E3779B1U + 1;
    return value;
}

gsl_rng simulation_random(RandomState *state, uint32_t seed, uint64_t block)
{
    const gsl_rng random = {gsl_rng_taus2, state};
    assert(random.type->size <= sizeof *state);
    gsl_rng_set(&random, scramble(scramble(seed) + (uint32_t)block));
    return random;
}

static void fill_with_noise(float *values, size_t count, const gsl_rng *random)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)gsl_ran_gaussian_ziggurat(random, 1);
}

static Status make_series(float *samples, const PulseTrain *train, uint32_t seed,
                          const Caller *caller, Error *err)
{
    RandomState state;
    const gsl_rng random = simulation_random(&state, seed, 0);
    const size_t n_samples = train->observation->n_samples;
    const size_t block_length = BLOCK_VALUES - BLOCK_VALUES % train->straight_samples;
    for (size_t first = 0, count; first < n_samples; first += count) {
        count = MIN(block_length, n_samples - first);
        fill_with_noise(samples + first, count, &random);
        pulse_train_add(train, 0, first, count, 1, samples + first, 1);
        for (size_t i = first; i < first + count; i++)
            samples[i] -= train->mean;
        TRY(report_progress(caller, "Simulating", (double)(first + count) / (double)n_samples,
                            err));
    }
    return STATUS_OK;
}

static Status write_series(const Simulation *simulation, const Observation *band, const char *path,
                           SeriesFormat format, const Caller *caller, Error *err)
{
    if (band->n_samples > MAX_SAMPLES)
        return fail(err, STATUS_BAD_VALUE, "%s: %" PRIu64 " samples are more than a series' %d",
                    path, band->n_samples, MAX_SAMPLES);
    Observation series = *band;
    series.n_channels = 1;
    series.is_series = true;
    if (format == SERIES_BIN4 || format == SERIES_BINARY)
        series.telescope[0] = '\0'; /* A work unit names none, so its Earth stands still. */
    PulseTrain train;
    TRY(pulse_train_make(&train, &simulation->pulsar, &series, err));
    float *samples = allocate_large(band->n_samples, sizeof *samples, err);
    Status status =
        samples ? make_series(samples, &train, simulation->seed, caller, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK) {
        Observation origin = *band;
        origin.dm = simulation->pulsar.dm;
        status = series_write_whole(path, format, &origin, samples, caller, err);
    }
    free_large(samples);
    pulse_train_free(&train);
    return status;
}

static size_t count_spectra(const Recording *recording, size_t n_blocks_before, size_t n_blocks)
{
    const uint64_t first = (recording->first_block + n_blocks_before) * recording->block_length;
    const uint64_t n_samples = recording->simulation->n_samples;
    return MIN(n_blocks * recording->block_length, n_samples - MIN(first, n_samples));
}

static void record_block(const Recording *recording, size_t slot)
{
    const size_t n_channels = recording->simulation->n_channels;
    const size_t count = count_spectra(recording, slot, 1);
    const uint64_t block = recording->first_block + slot;
    float *spectra = recording->spectra + slot * recording->block_length * n_channels;
    uint8_t *bytes = recording->bytes + slot * recording->block_length * recording->spectrum_bytes;
    RandomState state;
    const gsl_rng random = simulation_random(&state, recording->simulation->seed, block);
    fill_with_noise(spectra, count * n_channels, &random);
    for (size_t c = 0; c < n_channels && recording->train->mean > 0; c++)
        pulse_train_add(recording->train, c, block * recording->block_length, count, 1, spectra + c,
                        n_channels);
    for (float *spectrum = spectra; spectrum < spectra + count * n_channels;
         spectrum += n_channels) {
        for (size_t c = 0; c < n_channels; c++)
            spectrum[c] = recording->band_shape[c] * (1 + recording->noise_share * spectrum[c]);
    }
    if (recording->wapp) {
        wapp_writer_encode(recording->wapp, bytes, spectra, count);
    } else if (recording->simulation->filterbank_bits == 32) {
        memcpy(bytes, spectra, count * recording->spectrum_bytes);
    } else {
        for (size_t i = 0; i < count * n_channels; i++)
            bytes[i] = (uint8_t)lrintf(MAX(MIN(spectra[i], UINT8_MAX), 0));
    }
}

static void write_or_record(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const Recording *recording = context;
    if (task > 0)
        record_block(recording, task - 1);
    else
        fwrite(recording->earlier_bytes, recording->spectrum_bytes, recording->n_earlier_spectra,
               recording->stream);
}

static Status prepare_recording(Recording *recording, const Observation *observation,
                                const Caller *caller, Error *err)
{
    const Simulation *simulation = recording->simulation;
    const size_t n_channels = observation->n_channels;
    assert(n_channels > 1);
    const double n_independent =
        2 * observation->channel_width_mhz * 1e6 * observation->sample_time_s;
    recording->noise_share =
        (float)(recording->wapp ? fmin(1 / sqrt(n_independent), MOST_NOISE_SHARE)
                                : FILTERBANK_NOISE_SHARE);
    recording->spectrum_bytes = recording->wapp ? wapp_writer_dump_bytes(recording->wapp)
                                                : n_channels * simulation->filterbank_bits / 8;
    recording->block_length = BLOCK_VALUES / n_channels;
    recording->n_blocks = MIN(caller->n_threads * BLOCKS_PER_THREAD, MOST_BLOCKS);
    const size_t n_spectra = recording->n_blocks * recording->block_length;
    recording->band_shape = allocate(n_channels, sizeof(float), err);
    recording->spectra = allocate_large(n_spectra * n_channels, sizeof(float), err);
    recording->bytes = allocate_large(n_spectra, recording->spectrum_bytes, err);
    recording->earlier_bytes = allocate_large(n_spectra, recording->spectrum_bytes, err);
    if (!recording->band_shape || !recording->spectra || !recording->bytes ||
        !recording->earlier_bytes)
        return STATUS_NO_MEMORY;
    for (size_t c = 0; c < n_channels; c++)
        recording->band_shape[c] =
            (float)((recording->wapp ? 1 : FILTERBANK_LEVEL) *
                    (1 + BAND_SLOPE * (0.5 - ((double)c + 0.5) / (double)n_channels)));
    return STATUS_OK;
}

static Status record(Recording *recording, const Observation *observation, AtomicFile *file,
                     const Caller *caller, Error *err)
{
    const Simulation *simulation = recording->simulation;
    TRY(prepare_recording(recording, observation, caller, err));
    if (recording->wapp) {
        wapp_writer_put_header(recording->wapp, file->stream);
    } else {
        SigprocHeaderBytes header;
        sigproc_filterbank_header(&header, observation, simulation->filterbank_bits);
        fwrite(header.bytes, 1, header.size, file->stream);
    }
    recording->stream = file->stream;
    /* The commit reports a failed write. */
    for (uint64_t done = 0; done < simulation->n_samples && !ferror(file->stream);) {
        TRY(report_progress(caller, "Simulating", (double)done / (double)simulation->n_samples,
                            err));
        const size_t count = count_spectra(recording, 0, recording->n_blocks);
        parallel_for(caller, 1 + recording->n_blocks, write_or_record, recording);
        uint8_t *written = recording->earlier_bytes;
        recording->earlier_bytes = recording->bytes;
        recording->bytes = written;
        recording->n_earlier_spectra = count;
        recording->first_block += recording->n_blocks;
        done += count;
    }
    write_or_record(recording, 0, 0);
    return atomic_file_commit(file, err);
}

static Status write_spectra(const Simulation *simulation, const Observation *observation,
                            const char *path, bool as_wapp, const Caller *caller, Error *err)
{
    PulseTrain train;
    TRY(pulse_train_make(&train, &simulation->pulsar, observation, err));
    Recording recording = {.simulation = simulation, .train = &train};
    AtomicFile file = {0};
    Status status = STATUS_OK;
    if (as_wapp)
        status = wapp_writer_open(&recording.wapp, observation, simulation->wapp_levels, err);
    if (status == STATUS_OK)
        status = atomic_file_open(&file, path, err);
    if (status == STATUS_OK)
        status = record(&recording, observation, &file, caller, err);
    atomic_file_discard(&file);
    free(recording.band_shape);
    free_large(recording.spectra);
    free_large(recording.bytes);
    free_large(recording.earlier_bytes);
    wapp_writer_close(recording.wapp);
    pulse_train_free(&train);
    return status;
}

Status simulation_write(const Simulation *simulation, const char *path, const Caller *caller,
                        Error *err)
{
    const bool as_wapp = path_has_extension(path, ".wapp");
    SeriesFormat format;
    const bool as_series = series_format_of(&format, path);
    if (!as_series && !as_wapp && !path_has_extension(path, ".fil"))
        return fail(err, STATUS_BAD_VALUE,
                    "%s: the name must end in .bin4, .binary, .dat, .tim, .fil or .wapp", path);
    if (simulation->bandwidth_mhz >= 2 * simulation->centre_mhz)
        return fail(err, STATUS_BAD_VALUE, "a band of %g MHz at %g MHz reaches down to 0 MHz",
                    simulation->bandwidth_mhz, simulation->centre_mhz);
    double *channel_mhz = allocate(simulation->n_channels, sizeof *channel_mhz, err);
    if (!channel_mhz)
        return STATUS_NO_MEMORY;
    const double width_mhz = simulation->bandwidth_mhz / simulation->n_channels;
    for (size_t c = 0; c < simulation->n_channels; c++)
        channel_mhz[c] =
            simulation->centre_mhz + simulation->bandwidth_mhz / 2 - ((double)c + 0.5) * width_mhz;
    /* A point in the Galactic plane, high above Arecibo at that time. */
    const Observation observation = {
        .source = "SIMULATED",
        .telescope = "Arecibo",
        .instrument = "simulation",
        .ra_deg = 288,
        .dec_deg = 10,
        .start = {55000, 0.25},
        .sample_time_s = simulation->sample_time_s,
        .n_samples = simulation->n_samples,
        .n_channels = simulation->n_channels,
        .channel_mhz = channel_mhz,
        .channel_width_mhz = width_mhz,
        .bandwidth_mhz = simulation->bandwidth_mhz,
        .beam = -1,
    };
    const Status status = as_series
                              ? write_series(simulation, &observation, path, format, caller, err)
                              : write_spectra(simulation, &observation, path, as_wapp, caller, err);
    free(channel_mhz);
    return status;
}
