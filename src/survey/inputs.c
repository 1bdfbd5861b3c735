#include "survey/inputs.h"

#include "base/caller.h"
#include "base/memory.h"
#include "telescope/digest.h"
#include "telescope/downsample.h"
#include "telescope/layout.h"
#include "telescope/lent_samples.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 20 };
static const char STAGE[] = "Checking the input";
/* Headers round a DM to about this. */
static const double SAME_DM = 0.01;

/* Found here, not when the first batch has been dedispersed. */
static Status check_length(const Observation *observation, const SurveyOptions *options,
                           const char *path, Error *err)
{
    Observation searched;
    const Status status =
        observation_downsample(&searched, observation, MAX(options->cleaning.downsample, 1), err);
    if (status != STATUS_OK)
        return fail(err, status, "%s: %s", path, err->text);
    if (searched.n_samples > MAX_SAMPLES)
        return fail(err, STATUS_BAD_VALUE,
                    "%s: %" PRIu64 " samples are more than the %d that a search takes; use "
                    "--downsample",
                    path, searched.n_samples, MAX_SAMPLES);
    return STATUS_OK;
}

Status survey_inputs_plan_dms(SurveyPlan *plan, const Observation *observation, Error *err)
{
    const SurveyOptions *options = plan->options;
    const DmPlan *dms = &plan->dms;
    free(plan->dms.dms);
    plan->dms = (DmPlan){0};
    TRY(dm_plan_make(&plan->dms, &options->dms, observation, options->cleaning.downsample, err));
    free(plan->trials);
    plan->n_trials = 0;
    plan->trials = allocate(dms->count, sizeof(SurveyTrial), err);
    for (; plan->trials && plan->n_trials < dms->count; plan->n_trials++)
        plan->trials[plan->n_trials].dm = dms->dms[plan->n_trials];
    return plan->trials ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status open_channels(SurveyPlan *plan, Error *err)
{
    const SurveyOptions *options = plan->options;
    const Status status = reader_open(&plan->reader, options->paths, options->n_paths,
                                      &options->reading, plan->caller, err);
    if (status == STATUS_BAD_VALUE && strstr(err->text, LAYOUT_MISMATCH))
        error_set(err, "%s. For several beams, use `periastron beams`", err->text);
    TRY(status);
    plan->observation = *reader_observation(plan->reader);
    if (!options->has_dms)
        return fail(err, STATUS_BAD_VALUE, "%s: has %u channels, so it needs --dm LOW:HIGH",
                    options->paths[0], plan->observation.n_channels);
    TRY(check_length(&plan->observation, options, options->paths[0], err));
    TRY(survey_inputs_plan_dms(plan, &plan->observation, err));
    if (options->folder)
        reader_begin_digest(plan->reader);
    return STATUS_OK;
}

/* By what the reader gives, since a series may lie in two files of which one was named. */
static Status digest_series(uint64_t *digest, Reader *reader, float *block, Error *err)
{
    const Observation *series = reader_observation(reader);
    const double facts[] = {series->dm,      series->sample_time_s, series->ra_deg,
                            series->dec_deg, series->start.day,     series->start.fraction};
    *digest = digest_bytes(0, facts, sizeof facts);
    for (uint64_t first = 0, count; first < series->n_samples; first += count) {
        count = MIN(series->n_samples - first, BLOCK_BYTES / sizeof(float));
        TRY(reader_read(reader, first, count, block, err));
        *digest = digest_bytes(*digest, block, count * sizeof(float));
    }
    return STATUS_OK;
}

static Status add_series(SurveyPlan *plan, Reader *reader, const char *path, float *block,
                         Error *err)
{
    const SurveyOptions *options = plan->options;
    const Observation *series = reader_observation(reader);
    if (!series->is_series)
        return fail(err, STATUS_BAD_VALUE,
                    "%s has channels but %s is a time series; survey them in separate runs", path,
                    options->paths[0]);
    if (options->has_dms &&
        (series->dm < options->dms.low - SAME_DM || series->dm > options->dms.high + SAME_DM)) {
        log_line(plan->caller, LOG_WARN, "%s: left out, since its DM of %g is outside --dm", path,
                 series->dm);
        return STATUS_OK;
    }
    TRY(check_length(series, options, path, err));
    SurveyTrial *trial = &plan->trials[plan->n_trials++];
    *trial = (SurveyTrial){.path = path, .dm = series->dm, .is_barycentred = series->barycentred};
    memcpy(trial->telescope, series->telescope, sizeof trial->telescope);
    if (observation_duration_s(series) > observation_duration_s(&plan->observation))
        plan->observation = *series;
    return digest_series(&trial->digest, reader, block, err);
}

static int compare_trials(const void *first, const void *second)
{
    const SurveyTrial *a = first, *b = second;
    if (a->dm != b->dm)
        return a->dm < b->dm ? -1 : 1;
    return a->digest != b->digest ? (a->digest < b->digest ? -1 : 1) : strcmp(a->path, b->path);
}

static Status open_series(SurveyPlan *plan, float *block, Error *err)
{
    const SurveyOptions *options = plan->options;
    if (!(plan->trials = allocate(options->n_paths, sizeof(SurveyTrial), err)))
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < options->n_paths; i++) {
        TRY(report_progress(plan->caller, STAGE, (double)i / (double)options->n_paths, err));
        Reader *reader;
        TRY(reader_open(&reader, &options->paths[i], 1, &options->reading, plan->caller, err));
        const Status status = add_series(plan, reader, options->paths[i], block, err);
        reader_close(reader);
        TRY(status);
    }
    if (plan->n_trials == 0)
        return fail(err, STATUS_BAD_VALUE, "no time series has a DM within --dm; leave it out");

    /* A .dat and its .inf, say, are one series. */
    qsort(plan->trials, plan->n_trials, sizeof(SurveyTrial), compare_trials);
    size_t n_distinct = 0;
    for (size_t i = 0; i < plan->n_trials; i++) {
        const SurveyTrial trial = plan->trials[i];
        if (n_distinct > 0 && trial.digest == plan->trials[n_distinct - 1].digest) {
            log_line(plan->caller, LOG_INFO, "%s: the same series as %s, so searched once",
                     trial.path, plan->trials[n_distinct - 1].path);
            continue;
        }
        plan->trials[n_distinct++] = trial;
        plan->input_digest = digest_bytes(plan->input_digest, &trial.digest, sizeof trial.digest);
    }
    plan->n_trials = n_distinct;
    plan->knows_input = true;
    return STATUS_OK;
}

/* Raw formats are not opened alone, since a beam or band that is asked for may be in another file.
 */
static Status first_is_series(bool *is_series, const SurveyPlan *plan, Error *err)
{
    const SurveyOptions *options = plan->options;
    DataFormat format = FORMAT_MEMORY;
    if (!lent_samples_find(&options->reading, options->paths[0]))
        TRY(reader_identify(&format, options->paths[0], err));
    *is_series = false;
    if (format == FORMAT_WAPP)
        return STATUS_OK;
    Reader *reader;
    /* The span may lie in another piece, and any warning comes again. */
    const Caller quiet = caller_default();
    ReaderOptions whole = options->reading;
    whole.span = (TimeSpan){0};
    TRY(reader_open(&reader, options->paths, 1, &whole, &quiet, err));
    *is_series = reader_observation(reader)->is_series;
    reader_close(reader);
    return STATUS_OK;
}

Status survey_inputs_open(SurveyPlan *plan, Error *err)
{
    bool is_series;
    TRY(first_is_series(&is_series, plan, err));
    float *block = allocate(BLOCK_BYTES, 1, err);
    if (!block)
        return STATUS_NO_MEMORY;
    const Status status = is_series ? open_series(plan, block, err) : open_channels(plan, err);
    free(block);
    plan->observation.channel_mhz = NULL;
    return status;
}
