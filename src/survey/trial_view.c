#include "survey/trial_view.h"

#include "base/memory.h"
#include "dedisperse/series_batch.h"
#include "dedisperse/series_input.h"
#include "exact/grid.h"
#include "exact/runs.h"
#include "model/circular.h"
#include "search/download.h"
#include "survey/interference.h"

#include <math.h>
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

static Status whiten(PreparedSeries *whitened, const TrialView *view, const Survey *survey,
                     const ZapList *zaps, Error *err)
{
    Series copy = view->series;
    /* The smallest box has the noise measured down to the lowest frequencies. */
    const SearchSettings settings = {.box = 1,
                                     .noise = NOISE_SMOOTH_CURVE,
                                     .padded_length = next_tuned_length(2 * copy.n_samples)};
    if (!(copy.samples = allocate_large(copy.n_samples, sizeof(float), err)))
        return STATUS_NO_MEMORY;
    memcpy(copy.samples, view->series.samples, copy.n_samples * sizeof(float));
    const uint32_t any_checksum = 1;
    return prepare_series(whitened, &copy, any_checksum, &settings, zaps, survey->plan.caller, err);
}

static void resample(float *out, const PreparedSeries *whitened, const Resampler *resampler)
{
    const double scale = 1 / sqrt(whitened->geometry.padded_length);
    RunIterator runs = runs_begin(resampler, 0, resampler->n_valid);
    for (Run run; runs_next(&runs, &run);)
        for (uint32_t j = 0; j < run.count; j++)
            out[run.first + j] = (float)(scale * whitened->samples[run.source + j]);
}

static void take_powers(PowerSpectrum *spectrum, const Grid *grid)
{
    enum { BLOCK_BINS = 4096 };
    for (size_t first = 0; first < spectrum->n_bins; first += BLOCK_BINS) {
        double block[BLOCK_BINS];
        const size_t count = MIN(BLOCK_BINS, spectrum->n_bins - first);
        grid_powers(grid, block, first, first + count);
        for (size_t i = 0; i < count; i++)
            spectrum->powers[first + i] = (float)block[i];
    }
}

/* In float32, and with each array freed once it has served, so as to fit in the search's memory. */
Status trial_view_undo_orbit(PowerSpectrum *spectrum, const TrialView *view, const Survey *survey,
                             const Template *orbit, const ZapList *zaps, Error *err)
{
    const Caller *caller = survey->plan.caller;
    PreparedSeries whitened = {0};
    Status status = whiten(&whitened, view, survey, zaps, err);
    const Geometry geometry = whitened.geometry;
    float *values =
        status == STATUS_OK ? allocate_large(geometry.n_bins, sizeof *values, err) : NULL;
    if (!values) {
        prepared_series_free(&whitened);
        return status == STATUS_OK ? STATUS_NO_MEMORY : status;
    }
    const Resampler resampler = resampler_make(orbit, &geometry);
    resample(values, &whitened, &resampler);
    prepared_series_free(&whitened);
    Grid grid;
    double energy;
    status = grid_init(&grid, resampler.n_valid, geometry.padded_length,
                       grid_best_passes(geometry.padded_length, caller->vectors), caller, err);
    if (status == STATUS_OK)
        status = grid_forward(&grid, (GridInput){.floats = values}, &energy, err);
    if (status == STATUS_OK) {
        *spectrum = (PowerSpectrum){values, geometry.n_bins, 1 / geometry.padded_duration_s,
                                    1 / (geometry.n_samples * geometry.sample_time_s)};
        take_powers(spectrum, &grid);
    } else {
        free_large(values);
    }
    grid_free(&grid);
    return status;
}

Status trial_view_show(TrialView *view, Survey *survey, size_t trial, const ZapList *zaps,
                       Error *err)
{
    if (view->raw.powers && view->trial == trial)
        return STATUS_OK;
    trial_view_free(view);
    view->trial = trial;
    TRY(make_series(view, survey, err));
    const Template no_orbit = circular_template(1, 0, 0);
    return trial_view_undo_orbit(&view->raw, view, survey, &no_orbit, zaps, err);
}

void trial_view_free(TrialView *view)
{
    free_large(view->series.samples);
    free_large(view->raw.powers);
    *view = (TrialView){0};
}
