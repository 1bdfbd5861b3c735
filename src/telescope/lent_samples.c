#include "telescope/lent_samples.h"

#include "telescope/data_file.h"
#include "telescope/samples.h"

#include <string.h>

const LentSamples *lent_samples_find(const ReaderOptions *options, const char *path)
{
    for (size_t i = 0; i < options->n_lent; i++)
        if (options->lent[i].name == path)
            return &options->lent[i];
    return NULL;
}

static Status open_lent(DataFile *file, const ReaderOptions *options, Error *err)
{
    (void)options;
    const LentSamples *lent = file->lent;
    TRY(data_file_set_channels(file, (double)lent->n_channels, 0, 0, err));
    const size_t channel_bytes = lent->n_channels * sizeof(double);
    if (lent->channel_mhz)
        memcpy(file->channel_mhz, lent->channel_mhz, channel_bytes);
    Observation *facts = &file->facts;
    observation_text_set(facts->source, lent->source ? lent->source : "", SIZE_MAX);
    observation_text_set(facts->telescope, lent->telescope ? lent->telescope : "", SIZE_MAX);
    facts->ra_deg = lent->ra_deg;
    facts->dec_deg = lent->dec_deg;
    facts->start = mjd_from_days(lent->start_mjd);
    facts->barycentred = lent->barycentred;
    facts->sample_time_s = lent->sample_time_s;
    facts->n_samples = lent->n_samples;
    facts->dm = lent->dm;
    file->scratch_bytes = MAX_CHUNK_VALUES;
    const double header[] = {lent->sample_time_s, lent->start_mjd, lent->are_bytes,
                             lent->barycentred};
    file->header_digest =
        digest_bytes(digest_bytes(0, header, sizeof header), file->channel_mhz, channel_bytes);
    return STATUS_OK;
}

static Status read_lent(DataFile *file, Chunk *chunk, Error *err)
{
    const uint64_t first = chunk->first * file->facts.n_channels;
    const size_t count = chunk->count * file->facts.n_channels;
    chunk->has_missing = !file->lent->are_bytes;
    if (!file->lent->are_bytes)
        return data_file_read(file, chunk, first * sizeof(float), chunk->spectra,
                              count * sizeof(float), err);
    TRY(data_file_read(file, chunk, first, chunk->scratch, count, err));
    samples_unpack(chunk->spectra, chunk->scratch, 0, count, (SampleCoding){.bits = 8});
    return STATUS_OK;
}

const FormatOps lent_format = {
    .format = FORMAT_MEMORY,
    .reads_in_parallel = true,
    .open = open_lent,
    .read = read_lent,
};
