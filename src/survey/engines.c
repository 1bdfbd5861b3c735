#include "survey/engines.h"

#include "clean/band_spectra.h"
#include "dedisperse/series_batch.h"
#include "survey/bank.h"
#include "survey/interference.h"

#include <inttypes.h>

enum {
    /* The CPU's search holds about this much for each sample, and on each thread for each padded
     * one. */
    BYTES_PER_SAMPLE = 24,
    BYTES_PER_PADDED_SAMPLE = 8, /* A bright pulsar needs float32 and many finalists. */
    /* A search in stages holds this much more, and on each thread only its scratch. */
    STAGED_BYTES_PER_SAMPLE = 8,
    STAGED_BYTES = 56 << 20,
    STAGED_THREAD_BYTES = 2 << 20,
    /* Padded samples times templates that a core gets through in about a second. */
    LONGEST_LANE_WORK = 1 << 29,
    LONGEST_STAGED_LANE_S = 600, /* Of data at depth 1, likewise. */
    SEARCH_SHARE_DIVISOR = 3,    /* Of the limit, as far as the search can do with less. */
    /* More lanes only wait for each other, and the beam has more use for a device's memory. */
    MOST_DEVICE_LANES = 32,
    LANES_SHARE_DIVISOR = 8,
    /* The program, its libraries, the reader, and what the allocator keeps. */
    OVERHEAD_BYTES = 20 << 20,
};

/* Every trial's result is held to the end, and the sift may take as much again. */
static uint64_t overhead_bytes(const SurveyPlan *plan)
{
    return OVERHEAD_BYTES + 2 * (uint64_t)plan->n_trials * sizeof(SiftInput);
}

BeamOptions survey_beam_options(const Survey *survey)
{
    const SurveyOptions *options = survey->plan.options;
    const uint64_t limit_bytes = (uint64_t)options->memory_limit_mib << 20;
    return (BeamOptions){.cleaning = survey_cleaning(&survey->plan),
                         .host_limit_bytes = beam_host_limit_bytes(limit_bytes),
                         .has_limit_flag = true,
                         .overhead_bytes = overhead_bytes(&survey->plan),
                         .searcher = survey->searcher,
                         .no_fallback = options->engine.no_fallback,
                         .may_start_on_host = true};
}

static BeamOptions search_beam_options(const Survey *survey)
{
    BeamOptions options = survey_beam_options(survey);
    options.lead = survey->plan.tiers.lead;
    options.reach = survey->plan.tiers.reach;
    options.finds_lines = survey->plan.reader && survey_cleans(&survey->plan);
    if (options.finds_lines) {
        const Tier *tier = survey->plan.tiers.tiers;
        const uint32_t factor = tier->subbands.factor;
        options.overhead_bytes +=
            band_spectra_bytes((tier->n_samples + 1) * factor - 1, tier->sample_time_s / factor);
    }
    return options;
}

/* No more than the shortest part leaves, so that more threads never need a higher limit. */
static uint64_t search_share_bytes(const Survey *survey)
{
    const SurveyPlan *plan = &survey->plan;
    BeamOptions options = search_beam_options(survey);
    uint64_t taken = options.overhead_bytes;
    if (plan->reader) {
        options.reserved = series_batch_bytes(&plan->tiers, plan->caller);
        taken = beam_least_host_bytes(&plan->observation, &options);
    }
    const uint64_t limit = options.host_limit_bytes;
    return MIN(limit / SEARCH_SHARE_DIVISOR, limit - MIN(taken, limit));
}

SearchMemory survey_search_memory(const Survey *survey, const Geometry *geometry)
{
    const SurveyPlan *plan = &survey->plan;
    const uint64_t share_bytes = search_share_bytes(survey);
    const uint64_t n_samples = geometry->n_samples;
    const uint64_t series_bytes =
        BYTES_PER_SAMPLE * n_samples +
        (plan->in_stages ? STAGED_BYTES_PER_SAMPLE * n_samples + STAGED_BYTES : 0);
    const uint64_t thread_bytes = plan->in_stages
                                      ? STAGED_THREAD_BYTES
                                      : (uint64_t)BYTES_PER_PADDED_SAMPLE * geometry->padded_length;
    const Caller searchers = caller_with_at_most(
        plan->caller, (share_bytes - MIN(series_bytes, share_bytes)) / thread_bytes);
    const double staged_s =
        observation_duration_s(&plan->observation) * plan->options->stages.depth;
    const bool is_short =
        plan->in_stages
            ? plan->n_trials >= plan->caller->n_threads && staged_s <= LONGEST_STAGED_LANE_S
            : (uint64_t)geometry->padded_length * survey->bank.count <= LONGEST_LANE_WORK;
    const Caller lanes = caller_with_at_most(
        plan->caller, is_short ? share_bytes / (series_bytes + thread_bytes) : 1);
    return (SearchMemory){searchers.n_threads, lanes.n_threads,
                          MAX(series_bytes + searchers.n_threads * thread_bytes,
                              lanes.n_threads * (series_bytes + thread_bytes)),
                          ((overhead_bytes(plan) + series_bytes + thread_bytes) >> 20) + 1};
}

uint64_t survey_search_device_bytes(const Survey *survey, const Geometry *geometry)
{
    return survey->plan.in_stages ? survey->stages.device_bytes
                                  : search_device_bytes(geometry, survey->bank.count);
}

BeamOptions survey_reserving_options(const Survey *survey, const Geometry *geometry)
{
    const SurveyPlan *plan = &survey->plan;
    BeamOptions options = search_beam_options(survey);
    const uint64_t search_bytes = survey_search_memory(survey, geometry).bytes;
    const EngineBytes batch = series_batch_bytes(&plan->tiers, plan->caller);
    const EngineBytes folds = fold_bytes(plan->observation.n_channels);
    /* The searcher keeps its own besides, for a batch of one trial. */
    const uint64_t n_searches = survey->n_device_lanes > 1 ? survey->n_device_lanes + 1 : 1;
    const uint64_t device_bytes = n_searches * survey_search_device_bytes(survey, geometry);
    options.reserved = (EngineBytes){MAX(batch.on_host + search_bytes, folds.on_host),
                                     MAX(batch.on_device, folds.on_device) + device_bytes};
    return options;
}

/* The host does much of a search in stages, so one series at a time leaves a device mostly idle. */
static Status count_device_lanes(Survey *survey, Error *err)
{
    Session *session = NULL;
    if (survey->plan.in_stages && survey->n_lanes > 1)
        TRY(searcher_device(&session, survey->searcher, err));
    const uint64_t n_fitting =
        session ? session_free_bytes(session) / LANES_SHARE_DIVISOR / survey->stages.device_bytes
                : 1;
    survey->n_device_lanes =
        (unsigned)MIN(MIN(survey->n_lanes, MOST_DEVICE_LANES), MAX(n_fitting, 1));
    return STATUS_OK;
}

Status survey_engines_open(Survey *survey, Error *err)
{
    const SurveyPlan *plan = &survey->plan;
    Geometry geometry;
    TRY(survey_largest_geometry(&geometry, plan, err));
    const SearchMemory memory = survey_search_memory(survey, &geometry);
    survey->n_lanes = memory.n_lanes;
    const uint64_t limit_mib = plan->options->memory_limit_mib;
    if (!plan->reader && limit_mib > 0 && limit_mib < memory.least_limit_mib)
        return fail(err, STATUS_BAD_VALUE,
                    "the longest series and its search need %" PRIu64
                    " MiB of memory, and the limit is %" PRIu64
                    " MiB; downsample, or raise --memory-limit",
                    memory.least_limit_mib, limit_mib);
    const Caller searchers = caller_with_at_most(plan->caller, memory.n_threads);
    TRY(searcher_open(&survey->searcher, &plan->options->engine, &searchers, err));
    if (plan->in_stages)
        TRY(survey_plan_stages(survey, &geometry, err));
    TRY(count_device_lanes(survey, err));
    if (!plan->reader)
        return STATUS_OK;
    const BeamOptions options = survey_reserving_options(survey, &geometry);
    return beam_open(&survey->beam, plan->reader, &options, plan->caller, err);
}

void survey_engines_close(Survey *survey)
{
    beam_close(survey->beam);
    searcher_close(survey->searcher);
    survey->beam = NULL;
    survey->searcher = NULL;
}
