#include "survey/estimate.h"

#include "base/memory.h"
#include "clean/beam_fit.h"
#include "dedisperse/series_batch.h"
#include "survey/engines.h"
#include "survey/share.h"

#include <math.h>
#include <stdlib.h>

/* A survey that is planned for the CPU, and tried under one limit after another. */
typedef struct {
    SurveyOptions options;
    Survey survey;
    Geometry geometry;
    bool is_on_gpu;
    SearchMemory unlimited;
} Estimating;

/* Under the options' limit. On a GPU, the host must still be able to take over. */
static Status place_beam(BeamPlace *place, const Estimating *self, Error *err)
{
    const Survey *survey = &self->survey;
    *place = (BeamPlace){.is_whole = true, .is_read_once = true};
    if (!survey->beam)
        return STATUS_OK;
    const Observation *observation = beam_observation(survey->beam);
    const BeamOptions options = survey_reserving_options(survey, &self->geometry);
    BeamFit fit;
    TRY(beam_fit(&fit, observation, &options, false, NULL, options.host_limit_bytes, err));
    if (self->is_on_gpu) {
        const Device boundless = {.largest_buffer_bytes = UINT64_MAX};
        TRY(beam_fit(&fit, observation, &options, false, &boundless, UINT64_MAX, err));
    }
    *place = beam_fit_place(&fit, observation, NULL);
    return STATUS_OK;
}

/* Fewer series in a batch would leave threads idle, or add up a group's subbands twice. */
static size_t ample_batch_trials(const SurveyPlan *plan)
{
    return MIN(plan->n_trials, MAX(MAX_GROUP_TRIALS, 2 * (size_t)plan->caller->n_threads));
}

static bool is_ample(Estimating *self, uint32_t limit_mib)
{
    const SurveyPlan *plan = &self->survey.plan;
    self->options.memory_limit_mib = limit_mib;
    const SearchMemory memory = survey_search_memory(&self->survey, &self->geometry);
    BeamPlace place;
    Error ignored;
    if (limit_mib < memory.least_limit_mib || memory.n_threads < self->unlimited.n_threads ||
        place_beam(&place, self, &ignored) != STATUS_OK)
        return false;
    const bool has_its_lanes = memory.n_lanes == self->unlimited.n_lanes;
    if (self->is_on_gpu) /* Only a search in stages has lanes there. */
        return has_its_lanes || !plan->in_stages;
    return has_its_lanes && place.is_whole &&
           (!plan->reader ||
            series_batch_end(&plan->tiers, 0, place, plan->caller) >= ample_batch_trials(plan));
}

static void choose_limit(Estimating *self)
{
    uint32_t too_low = 0, enough = self->options.memory_limit_mib;
    self->options.memory_limit_mib = UINT32_MAX;
    self->unlimited = survey_search_memory(&self->survey, &self->geometry);
    while (enough - too_low > 1) {
        const uint32_t middle = too_low + (enough - too_low) / 2;
        *(is_ample(self, middle) ? &enough : &too_low) = middle;
    }
    self->options.memory_limit_mib = enough;
}

static uint64_t device_mib(const Estimating *self, BeamPlace place)
{
    const Survey *survey = &self->survey;
    const SurveyPlan *plan = &survey->plan;
    uint64_t bytes = survey_search_device_bytes(survey, &self->geometry);
    if (plan->reader)
        bytes = place.bytes + survey_reserving_options(survey, &self->geometry).reserved.on_device +
                ample_batch_trials(plan) * self->geometry.n_samples * sizeof(float);
    return (uint64_t)ceil((double)bytes / BEAM_DEVICE_SHARE / (1 << 20));
}

static Status work_out(SurveyEstimate *estimate, Estimating *self, const Caller *caller, Error *err)
{
    Survey *survey = &self->survey;
    TRY(survey_prepare(survey, &self->options, caller, err));
    TRY(survey_largest_geometry(&self->geometry, &survey->plan, err));
    choose_limit(self);
    BeamPlace place;
    TRY(place_beam(&place, self, err));
    const TrialRange range = survey_share_trials(survey);
    bool *is_left_out = allocate(survey->plan.n_trials, sizeof(bool), err);
    if (!is_left_out)
        return STATUS_NO_MEMORY;
    for (size_t trial = 0; trial < survey->plan.n_trials; trial++)
        is_left_out[trial] = trial < range.first || trial >= range.end;
    *estimate = (SurveyEstimate){
        range.end - range.first, self->is_on_gpu, self->options.memory_limit_mib,
        self->is_on_gpu ? device_mib(self, place) : 0,
        survey_outlook(survey, is_left_out, place, self->is_on_gpu ? &MEASURED_GPU : NULL)};
    free(is_left_out);
    return STATUS_OK;
}

Status survey_estimate(SurveyEstimate *estimate, const SurveyOptions *options, const Caller *caller,
                       Error *err)
{
    Estimating self = {*options, .is_on_gpu = options->engine.engine == ENGINE_OPENCL};
    self.options.folder = NULL;
    self.options.engine = (EngineOptions){.engine = ENGINE_CPU};
    if (options->memory_limit_mib == 0)
        self.options.memory_limit_mib = UINT32_MAX;
    const Status status = work_out(estimate, &self, caller, err);
    survey_free(&self.survey);
    return status;
}
