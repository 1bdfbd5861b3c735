#include "dedisperse/series_input.h"

#include "base/caller.h"
#include "base/memory.h"
#include "clean/mend_series.h"
#include "dedisperse/dedisperse.h"
#include "formats/workunit.h"
#include "telescope/downsample.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Headers round a DM to about this. */
#define SAME_DM 0.01
static Status series_allocate(Series *series, const Observation *observation, Error *err)
{
    if (observation->n_samples > MAX_SAMPLES)
        return fail(err, STATUS_BAD_VALUE,
                    "%" PRIu64
                    " samples are more than the %d that a search takes; use --downsample",
                    observation->n_samples, MAX_SAMPLES);
    if (observation->sample_time_s < MIN_SAMPLE_TIME_S ||
        observation->sample_time_s > MAX_SAMPLE_TIME_S)
        return fail(err, STATUS_BAD_VALUE, "the sample time of %g s is outside the range %g to %g",
                    observation->sample_time_s, MIN_SAMPLE_TIME_S, MAX_SAMPLE_TIME_S);
    series->n_samples = (uint32_t)observation->n_samples;
    series->sample_time_s = observation->sample_time_s;
    series->samples = allocate_large(series->n_samples, sizeof *series->samples, err);
    return series->samples ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status load_stored(Series *series, Observation *facts, Reader *reader,
                          const SeriesChoice *choice, size_t *n_mended, Error *err)
{
    const uint32_t factor = MAX(choice->cleaning.downsample, 1);
    TRY(observation_downsample(facts, reader_observation(reader), factor, err));
    if (choice->has_dm && fabs(choice->dm - facts->dm) > SAME_DM)
        return fail(err, STATUS_BAD_VALUE,
                    "a time series at DM %g, which cannot be changed to --dm %g", facts->dm,
                    choice->dm);
    TRY(series_allocate(series, facts, err));
    if (choice->cleaning.mends_series)
        reader_replace_padding(reader);
    TRY(read_downsampled(reader, factor, 0, series->n_samples, series->samples, err));
    return choice->cleaning.mends_series
               ? mend_series(n_mended, series->samples, series->n_samples, err)
               : STATUS_OK;
}

typedef struct {
    Series *series;
    Observation *facts;
} Loading;

static Status begin_series(void *context, const Observation *observation, uint64_t room_bytes,
                           Error *err)
{
    (void)room_bytes;
    const Loading *loading = context;
    *loading->facts = *observation;
    free_large(loading->series->samples);
    *loading->series = (Series){0};
    return series_allocate(loading->series, observation, err);
}

static Status keep_block(void *context, const TrialBlock *block, Error *err)
{
    (void)err;
    const Series *series = ((const Loading *)context)->series;
    memcpy(series->samples + block->first_sample, block->samples, block->count * sizeof(float));
    return STATUS_OK;
}

static Status load_dedispersed(Series *series, Observation *facts, Reader *reader,
                               const SeriesChoice *choice, const Caller *caller, Error *err)
{
    const Observation *raw = reader_observation(reader);
    if (!choice->has_dm)
        return fail(err, STATUS_BAD_VALUE, "has %u channels, so it needs --dm VALUE",
                    raw->n_channels);
    DmPlan plan;
    TRY(dm_plan_make(&plan, &(DmRange){choice->dm, choice->dm, 0}, raw, choice->cleaning.downsample,
                     err));
    const TrialSink sink = {&(Loading){series, facts}, begin_series, keep_block, choice->lines};
    const Status status =
        dedisperse(reader, &plan, DEDISPERSE_SUBBANDS, (BeamOptions){.cleaning = choice->cleaning},
                   &sink, caller, err);
    facts->dm = choice->dm;
    free(plan.dms);
    return status;
}

Status series_load(Series *series, Observation *facts, const char *const *paths, size_t n_paths,
                   const SeriesChoice *choice, const Caller *caller, Error *err)
{
    *series = (Series){0};
    Reader *reader;
    TRY(reader_open(&reader, paths, n_paths, &choice->reading, caller, err));
    size_t n_mended = 0;
    const Status status = reader_observation(reader)->is_series
                              ? load_stored(series, facts, reader, choice, &n_mended, err)
                              : load_dedispersed(series, facts, reader, choice, caller, err);
    reader_close(reader);
    if (status != STATUS_OK) {
        free_large(series->samples);
        *series = (Series){0};
        /* The reader's own failures name their file already. */
        return status == STATUS_BAD_VALUE ? fail(err, status, "%s: %s", paths[0], err->text)
                                          : status;
    }
    if (n_mended > 0)
        log_line(caller, LOG_INFO, "%s: mended %zu samples in dropouts and spikes", paths[0],
                 n_mended);
    facts->is_series = true;
    facts->n_channels = 1;
    facts->channel_mhz = NULL;
    return STATUS_OK;
}
