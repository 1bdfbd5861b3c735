#include "library/data_flags.h"
#include "library/job.h"
#include "library/observation_results.h"

enum { BLOCK_VALUES = 1 << 22 };

typedef struct {
    uint32_t n_skipped, most_samples, memory_limit_mib;
    bool has_most_samples;
    ReaderOptions reading;
} Options;

static const Flag flags[] = {
    {"skip", 0, "N", "pass over the first N spectra (0)",
     COUNT_AT(Options, n_skipped, 0, UINT32_MAX)},
    {"samples", 0, "N", "give at most N spectra; 0 reads only the header (all)",
     COUNT_AT(Options, most_samples, 0, UINT32_MAX), GIVEN_AT(Options, has_most_samples)},
    {"memory-limit", 0, "MIB", "use no more of the host's memory than this (half of it)",
     COUNT_AT(Options, memory_limit_mib, 1, UINT32_MAX)},
    {0}};

static const FlagGroup groups[] = {
    {.flags = flags}, {READING_FLAGS(Options, reading)}, {THREAD_FLAGS}, {0}};

static Status list_channels(Table *table, const Observation *observation, Error *err)
{
    TRY(table_make(table, &(Column){DIGITS("frequency_mhz", 12)}, 1, observation->n_channels, err));
    for (uint32_t c = 0; c < observation->n_channels; c++)
        table_put(table, observation->channel_mhz[c]);
    return table_finish(table, err);
}

static Status read_spectra(Table *table, Reader *reader, const PeriastronJob *job, Error *err)
{
    const Options *options = job->options;
    const Observation *observation = reader_observation(reader);
    const size_t n_channels = observation->n_channels, block_samples = BLOCK_VALUES / n_channels;
    const uint64_t n_left =
        observation->n_samples - MIN(options->n_skipped, observation->n_samples);
    const size_t count =
        (size_t)(options->has_most_samples ? MIN(options->most_samples, n_left) : n_left);
    TRY(check_floats_fit((double)count * (double)n_channels, options->memory_limit_mib,
                         job->paths[0], "read a part, or raise --memory-limit", err));
    TRY(table_make(table, &(Column){FLOATS("values", n_channels)}, 1, count, err));
    float *values = table->arrays[0];
    for (size_t done = 0; done < count; done += block_samples) {
        TRY(report_progress(&job->caller, "Reading", (double)done / (double)count, err));
        TRY(reader_read(reader, options->n_skipped + done, MIN(block_samples, count - done),
                        values + done * n_channels, err));
    }
    return STATUS_OK;
}

static Status leave_results(PeriastronJob *job, Reader *reader, Error *err)
{
    TRY(header_table_make(job_add_table(job, "header"), reader, err));
    TRY(list_channels(job_add_table(job, "channels"), reader_observation(reader), err));
    return read_spectra(job_add_table(job, "spectra"), reader, job, err);
}

static Status run(PeriastronJob *job, Error *err)
{
    Options *options = job->options;
    options->reading.header_is_enough = options->has_most_samples && options->most_samples == 0;
    job_lend_samples(job, &options->reading);
    Reader *reader;
    TRY(reader_open(&reader, job->paths, job->n_paths, &options->reading, &job->caller, err));
    const Status status = leave_results(job, reader, err);
    reader_close(reader);
    return status;
}

static const Syntax syntax = {.groups = groups};
const Task read_task = {"read", &syntax, sizeof(Options), .run = run};
