#include "telescope/data_file.h"

#include "base/caller.h"
#include "base/memory.h"
#include "formats/workunit.h"
#include "telescope/polarisations.h"
#include "telescope/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double MAX_FREQUENCY_MHZ = 1e7, MAX_DM = 1e6;

/* Those known by content come before those known by name. */
static const FormatOps *const formats[] = {&sigproc_format, &psrfits_format, &wapp_format,
                                           &presto_format, &workunit_format};

static Status recognise(Recognition *seen, const InputFile *input, Error *err)
{
    *seen = (Recognition){.head_bytes = (size_t)MIN(input->size, RECOGNITION_BYTES)};
    TRY(input_file_read(input, 0, seen->head, seen->head_bytes, err));
    for (size_t i = 0; i < COUNT_OF(formats) && !seen->ops; i++) {
        if (formats[i]->recognise(seen->head, input->path))
            seen->ops = formats[i];
    }
    return STATUS_OK;
}

Status data_file_recognise(Recognition *seen, const char *path, Error *err)
{
    InputFile input;
    TRY(input_file_open(&input, path, err));
    const Status status = recognise(seen, &input, err);
    input_file_close(&input);
    return status;
}

Status recognition_refuse_compressed(const Recognition *seen, const char *path, Error *err)
{
    static const struct {
        const char *start, *name, *command;
    } kinds[] = {{"\x1f\x8b\x08", "gzip", "gunzip"},
                 {"BZh", "bzip2", "bunzip2"},
                 {"\xfd\x37zXZ", "xz", "unxz"},
                 {"\x28\xb5\x2f\xfd", "zstd", "unzstd"},
                 {"PK\x03\x04", "zip", "unzip"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(seen->head, kinds[i].start, strlen(kinds[i].start)) == 0)
            return fail(err, STATUS_UNKNOWN_INPUT,
                        "%s: is compressed with %s; unpack it first, with %s", path, kinds[i].name,
                        kinds[i].command);
    return STATUS_OK;
}

Status reader_identify(DataFormat *format, const char *path, Error *err)
{
    Recognition seen;
    TRY(data_file_recognise(&seen, path, err));
    *format = seen.ops ? seen.ops->format : FORMAT_UNKNOWN;
    return STATUS_OK;
}

/* The mean step between channels, but for those that jump a gap in the band. */
static void measure_band(Observation *facts, const double *mhz)
{
    const uint32_t last = facts->n_channels - 1;
    double least_mhz = INFINITY, gaps_mhz = 0, n_steps = last;
    for (uint32_t c = 0; c < last; c++)
        least_mhz = fmin(least_mhz, fabs(mhz[c + 1] - mhz[c]));
    for (uint32_t c = 0; c < last; c++) {
        if (fabs(mhz[c + 1] - mhz[c]) > 1.9 * least_mhz) {
            gaps_mhz += fabs(mhz[c + 1] - mhz[c]);
            n_steps--;
        }
    }
    facts->channel_width_mhz = (fabs(mhz[last] - mhz[0]) - gaps_mhz) / n_steps;
    facts->bandwidth_mhz = facts->channel_width_mhz * (n_steps + 1) + gaps_mhz;
}

static Status settle_channels(DataFile *file, bool flip_band, Error *err)
{
    Observation *facts = &file->facts;
    double *mhz = file->channel_mhz;
    const uint32_t last = facts->n_channels - 1;
    facts->is_series = last == 0;
    if (facts->is_series) {
        if (!(mhz[0] > 0 && mhz[0] < MAX_FREQUENCY_MHZ))
            mhz[0] = 0;
        if (!isfinite(facts->channel_width_mhz) || !isfinite(facts->bandwidth_mhz))
            facts->channel_width_mhz = facts->bandwidth_mhz = 0;
        return STATUS_OK;
    }
    for (uint32_t c = 0; c <= last; c++) {
        if (!(mhz[c] > 0 && mhz[c] < MAX_FREQUENCY_MHZ))
            return refuse(file, err, "the header puts channel %u at %g MHz", c, mhz[c]);
        if (c > 0 && !((mhz[c] - mhz[c - 1]) * (mhz[last] - mhz[0]) > 0))
            return refuse(file, err, "the frequencies neither rise nor fall at channel %u", c);
    }
    measure_band(facts, mhz);
    for (uint32_t c = 0; flip_band && c < last - c; c++) {
        const double other = mhz[last - c];
        mhz[last - c] = mhz[c];
        mhz[c] = other;
    }
    detail_text(&file->details, "stored_channel_order", "Stored channel order",
                mhz[0] > mhz[last] ? "falling" : "rising");
    return STATUS_OK;
}

static Status check_facts(DataFile *file, const ReaderOptions *options, Error *err)
{
    Observation *facts = &file->facts;
    const char *path = file->input.path;
    if (!(facts->sample_time_s >= MIN_SAMPLE_TIME_S && facts->sample_time_s <= MAX_SAMPLE_TIME_S))
        return refuse(file, err, "the sample time, %g s, is outside the range %g to %g",
                      facts->sample_time_s, MIN_SAMPLE_TIME_S, MAX_SAMPLE_TIME_S);
    if (!(fabs(facts->dm) <= MAX_DM))
        return refuse(file, err, "the header gives a DM of %g", facts->dm);
    if (!(fabs(facts->ra_deg) <= 360 && fabs(facts->dec_deg) <= 90)) {
        log_line(file->caller, LOG_WARN,
                 "%s: the header's position is not on the sky; it counts as unknown", path);
        facts->ra_deg = facts->dec_deg = 0;
    }
    if (options->has_channel_dm)
        facts->channel_dm = options->channel_dm;
    if (!(facts->channel_dm > 0 && facts->channel_dm <= MAX_DM))
        facts->channel_dm = 0;
    if (facts->n_samples == 0)
        file->lacks_data = true;
    if (file->lacks_data && !options->header_is_enough)
        return refuse(file, err, "%s", "there are no samples after the header");
    if (options->has_beam && facts->beam < 0)
        log_line(file->caller, LOG_WARN, "%s: --beam is ignored, since the file has no beams",
                 path);
    else if (options->has_beam && facts->beam != (int)options->beam)
        return fail(err, STATUS_BAD_VALUE, "%s: holds beam %d, not beam %u", path, facts->beam,
                    options->beam);
    return STATUS_OK;
}

static Status open_input(DataFile *file, const char *path, Error *err)
{
    const LentSamples *lent = file->lent;
    return lent ? input_file_lend(&file->input, path, lent->values, lent_samples_bytes(lent), err)
                : input_file_open(&file->input, path, err);
}

static Status find_format(DataFile *file, const char *path, Error *err)
{
    Recognition seen;
    TRY(recognise(&seen, &file->input, err));
    file->ops = seen.ops;
    if (!file->ops && file->input.size == 0)
        return fail(err, STATUS_UNKNOWN_INPUT, "%s: unknown format: the file is empty", path);
    if (!file->ops)
        TRY(recognition_refuse_compressed(&seen, path, err));
    if (!file->ops)
        return fail(err, STATUS_UNKNOWN_INPUT,
                    "%s: unknown format: it starts with no WAPP, SIGPROC or PSRFITS header, and is "
                    "not named .dat, .inf, .binary or .bin4",
                    path);
    return STATUS_OK;
}

Status data_file_open(DataFile *file, const char *path, const ReaderOptions *options,
                      const Caller *caller, Error *err)
{
    *file = (DataFile){.caller = caller,
                       .facts.beam = -1,
                       .products.n_added = 1,
                       .lent = lent_samples_find(options, path)};
    TRY(open_input(file, path, err));
    if (file->lent)
        file->ops = &lent_format;
    else
        TRY(find_format(file, path, err));
    file->facts.format = file->ops->format;
    TRY(file->ops->open(file, options, err));
    if (!(file->path = format_text(err, "%s", file->input.path)))
        return STATUS_NO_MEMORY;
    file->size = file->input.size;
    TRY(settle_channels(file, options->flip_band, err));
    TRY(check_facts(file, options, err));
    return polarisations_settle(file, options, err);
}

void data_file_rest(DataFile *file)
{
    if (file->ops->rest)
        file->ops->rest(file);
    input_file_close(&file->input);
}

Status data_file_wake(DataFile *file, Error *err)
{
    Status status = open_input(file, file->path, err);
    if (status == STATUS_OK && file->ops->wake)
        status = file->ops->wake(file, err);
    if (status != STATUS_OK)
        data_file_rest(file);
    return status;
}

void data_file_close(DataFile *file)
{
    if (file->state && file->ops->close)
        file->ops->close(file->state);
    free(file->state);
    free(file->path);
    free(file->channel_mhz);
    input_file_close(&file->input);
    *file = (DataFile){0};
}

size_t data_file_chunk_samples(const DataFile *file)
{
    return MAX_CHUNK_VALUES / file->facts.n_channels;
}

Status data_file_read(const DataFile *file, Chunk *chunk, uint64_t offset, void *bytes, size_t size,
                      Error *err)
{
    TRY(input_file_read(&file->input, offset, bytes, size, err));
    if (file->is_digested && offset >= file->digest.n_bytes_done)
        chunk->stored = digest_stretch(offset, bytes, size);
    return STATUS_OK;
}

Status data_file_set_channels(DataFile *file, double n_channels, double first_mhz, double step_mhz,
                              Error *err)
{
    if (!(n_channels >= 1 && n_channels <= MAX_CHANNELS) || n_channels != floor(n_channels))
        return refuse(file, err, "the header gives %.10g channels; 1 to %d can be read", n_channels,
                      MAX_CHANNELS);
    file->facts.n_channels = (uint32_t)n_channels;
    file->channel_mhz = allocate(file->facts.n_channels, sizeof *file->channel_mhz, err);
    if (!file->channel_mhz)
        return STATUS_NO_MEMORY;
    for (uint32_t c = 0; c < file->facts.n_channels; c++)
        file->channel_mhz[c] = first_mhz + c * step_mhz;
    file->facts.channel_mhz = file->channel_mhz;
    return STATUS_OK;
}

void data_file_count_samples(DataFile *file, uint64_t header_bytes, uint64_t bits_per_sample)
{
    const uint64_t bits = (file->input.size - header_bytes) * 8;
    file->facts.n_samples = bits / bits_per_sample;
    if (bits % bits_per_sample >= 8)
        log_line(file->caller, LOG_WARN,
                 "%s: the file ends within a sample; its last %u bytes are left out",
                 file->input.path, (unsigned)(bits % bits_per_sample / 8));
    detail_number(&file->details, "header_bytes", "Header (bytes)", (double)header_bytes);
}

void observation_text_set(char text[OBSERVATION_TEXT_SIZE], const char *from, size_t max_bytes)
{
    size_t length = strnlen(from, MIN(max_bytes, OBSERVATION_TEXT_SIZE - 1));
    while (length > 0 && from[length - 1] == ' ')
        length--;
    memcpy(text, from, length);
    text[length] = '\0';
}
