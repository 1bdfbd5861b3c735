/* A work unit, seen as an observation of one channel. */
#include "formats/workunit.h"
#include "base/memory.h"
#include "telescope/data_file.h"

#include <math.h>
#include <string.h>

static bool recognise(const char *head, const char *path)
{
    (void)head;
    return workunit_sample_bits(path) != 0;
}

static Status open_workunit(DataFile *file, const ReaderOptions *options, Error *err)
{
    (void)options;
    Series *series = file->state = allocate(1, sizeof *series, err);
    if (!series)
        return STATUS_NO_MEMORY;
    WorkunitHeader header;
    TRY(workunit_read(&header, series, file->input.path, file->caller, err));

    Observation *facts = &file->facts;
    observation_text_set(facts->source, header.source_name, SIZE_MAX);
    facts->ra_deg = 15 * sexagesimal_unpack(header.ra_hhmmss);
    facts->dec_deg = sexagesimal_unpack(header.dec_ddmmss);
    facts->start = mjd_from_days(header.start_mjd);
    facts->sample_time_s = series->sample_time_s;
    facts->n_samples = series->n_samples;
    facts->channel_width_mhz = fabs(header.channel_width_mhz);
    facts->bandwidth_mhz = facts->channel_width_mhz * header.n_channels;
    facts->dm = header.dm_pc_cm3;

    DetailList *details = &file->details;
    detail_number(details, "bits", "Bits per value", workunit_sample_bits(file->input.path));
    detail_number(details, "scale", "Scale", header.scale);
    detail_text(details, "original_file", "Original file", header.original_file);
    detail_text(details, "project", "Project", header.project_id);
    detail_text(details, "observers", "Observers", header.observers);
    return data_file_set_channels(file, 1, header.centre_frequency_mhz, 0, err);
}

static Status read_workunit(DataFile *file, Chunk *chunk, Error *err)
{
    (void)err;
    const Series *series = file->state;
    memcpy(chunk->spectra, series->samples + chunk->first, chunk->count * sizeof(float));
    return STATUS_OK;
}

static void close_workunit(void *state)
{
    free_large(((Series *)state)->samples);
}

const FormatOps workunit_format = {
    .format = FORMAT_WORKUNIT,
    .is_known_by_name = true,
    .recognise = recognise,
    .open = open_workunit,
    .read = read_workunit,
    .close = close_workunit,
};
