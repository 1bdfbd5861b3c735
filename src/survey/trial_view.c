#include "survey/trial_view.h"

#include "base/memory.h"
#include "dedisperse/series_batch.h"
#include "dedisperse/series_input.h"
#include "exact/powers.h"
#include "model/circular.h"
#include "search/download.h"
#include "survey/interference.h"

#include <string.h>

typedef struct {
    Survey *survey;
    TrialView *view;
} Making;

static Status take_from_beam(void *context, Error *err)
{
    const Survey *survey = ((Making *)context)->survey;
    TrialView *view = ((Making *)context)->view;
    ProgressSpan span;
    const Caller quiet = caller_for_step(survey->plan.caller, &span, 1, 0);
    SeriesBatch batch = {survey->beam, &survey->plan.tiers, .caller = survey->plan.caller};
    SearchJob job = {0};
    Status status =
        series_batch_fill(&batch, view->trial, view->trial + 1, "Searching", &quiet, err);
    if (status == STATUS_OK)
        series_batch_take(&batch, view->trial, &job);
    if (status == STATUS_OK && !job.series.samples)
        status = download_samples(&job.series, job.kit->session, job.buffer, job.first_sample, err);
    if (status == STATUS_OK)
        status = series_batch_check(&batch, err);
    series_batch_free(&batch);
    if (status == STATUS_OK)
        view->series = job.series;
    else
        free_large(job.series.samples);
    return status;
}

static Status make_series(TrialView *view, Survey *survey, Error *err)
{
    const SurveyPlan *plan = &survey->plan;
    if (survey->beam)
        return beam_attempt(survey->beam, take_from_beam, &(Making){survey, view}, err);
    const SeriesChoice choice = {.reading = plan->reading, .cleaning = survey_cleaning(plan)};
    Observation facts;
    return series_load(&view->series, &facts, &plan->trials[view->trial].path, 1, &choice,
                       plan->caller, err);
}

static Status whiten(TrialView *view, const Survey *survey, const ZapList *zaps, Error *err)
{
    Series copy = view->series;
    SearchSettings settings =
        survey_search_settings(&survey->plan, view->trial, copy.n_samples, copy.sample_time_s);
    settings.padded_length = next_tuned_length(2 * copy.n_samples);
    settings.box = 1;
    prepared_series_free(&view->whitened);
    if (!(copy.samples = allocate_large(copy.n_samples, sizeof(float), err)))
        return STATUS_NO_MEMORY;
    memcpy(copy.samples, view->series.samples, copy.n_samples * sizeof(float));
    view->n_zaps = zaps->count;
    const uint32_t any_checksum = 1;
    return prepare_series(&view->whitened, &copy, any_checksum, &settings, zaps,
                          survey->plan.caller, err);
}

static Status transform(PowerSpectrum *spectrum, const TrialView *view, const Template *orbit,
                        const Caller *caller, Error *err)
{
    const Geometry *geometry = &view->whitened.geometry;
    const Resampler resampler = resampler_make(orbit, geometry);
    *spectrum = (PowerSpectrum){NULL, geometry->n_bins, 1 / geometry->padded_duration_s,
                                1 / (geometry->n_samples * geometry->sample_time_s)};
    return exact_spectrum(&spectrum->powers, view->whitened.samples, &resampler, geometry, caller,
                          err);
}

Status trial_view_show(TrialView *view, Survey *survey, size_t trial, const ZapList *zaps,
                       Error *err)
{
    if (view->raw.powers && view->trial == trial)
        return STATUS_OK;
    trial_view_free(view);
    view->trial = trial;
    TRY(make_series(view, survey, err));
    TRY(whiten(view, survey, zaps, err));
    const Template no_orbit = circular_template(1, 0, 0);
    return transform(&view->raw, view, &no_orbit, survey->plan.caller, err);
}

Status trial_view_undo_orbit(PowerSpectrum *spectrum, TrialView *view, const Survey *survey,
                             const Template *orbit, const ZapList *zaps, Error *err)
{
    if (view->n_zaps != zaps->count)
        TRY(whiten(view, survey, zaps, err));
    return transform(spectrum, view, orbit, survey->plan.caller, err);
}

void trial_view_free(TrialView *view)
{
    free_large(view->series.samples);
    prepared_series_free(&view->whitened);
    free_large(view->raw.powers);
    *view = (TrialView){0};
}
