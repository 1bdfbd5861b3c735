#include "survey/survey.h"

#include "base/caller.h"
#include "base/memory.h"
#include "os/clock.h"
#include "survey/arcs.h"
#include "survey/bank.h"
#include "survey/engines.h"
#include "survey/identity.h"
#include "survey/interference.h"
#include "survey/peeling.h"
#include "survey/search.h"
#include "survey/slow.h"
#include "survey/vetting.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Unless a count is given, every significant source is folded, and so tested, within these limits.
 */
enum { FEWEST_FOLDS = 8, MOST_FLAGGED_FOLDS = 64, MOST_FOLDS = 256 };
/* The search has tried everything further away. */
static const double SPIN_REACH_TURNS = 1.5, DM_REACH_TURNS = 0.3;

bool source_is_promising(const Source *source)
{
    return source->significance >= SIGNIFICANT && !(source->flags & SOURCE_INTERFERENCE);
}

const FoldJob *survey_fold_of(const Survey *survey, size_t source)
{
    return source < survey->n_folds && survey->folds[source].is_folded ? &survey->folds[source]
                                                                       : NULL;
}

SourceValues source_search_values(const Source *source)
{
    const Template orbit = orbit_moves(&source->orbit) ? source->orbit : (Template){0};
    return (SourceValues){source->frequency_hz, isnan(source->dm_pc_cm3) ? 0 : source->dm_pc_cm3,
                          orbit};
}

SourceValues survey_best_values(const Survey *survey, size_t source)
{
    const FoldJob *fold = survey_fold_of(survey, source);
    if (!fold)
        return source_search_values(&survey->sources.sources[source]);
    const SpinModel *model = &fold->fit.model;
    return (SourceValues){model->frequency_hz, model->dm_pc_cm3, model->orbit};
}

static size_t count_folds(const Survey *survey)
{
    const SurveyOptions *options = survey->plan.options;
    size_t n_significant = 0, n_promising = 0;
    for (size_t i = 0; i < survey->sources.count; i++) {
        n_significant += survey->sources.sources[i].significance >= SIGNIFICANT;
        n_promising += source_is_promising(&survey->sources.sources[i]);
    }
    const size_t most = MIN(n_promising + MOST_FLAGGED_FOLDS, MOST_FOLDS);
    const size_t wanted =
        options->has_fold_count ? options->n_folds : MAX(FEWEST_FOLDS, MIN(n_significant, most));
    return MIN(wanted, survey->sources.count);
}

/* Folds are made at the files' own sample time. */
static Status fold_channels(Survey *survey, FoldJob **jobs, Error *err)
{
    const SurveyPlan *plan = &survey->plan;
    for (size_t i = 0; i < survey->n_folds; i++)
        jobs[i] = &survey->folds[i];
    if (plan->options->cleaning.downsample <= 1)
        return fold_beam(jobs, survey->n_folds, survey->beam, plan->caller, err);
    beam_close(survey->beam);
    survey->beam = NULL;
    return fold_files(jobs, survey->n_folds, plan->reader, survey_beam_options(survey),
                      plan->caller, err);
}

/* Each series for the sources that are strongest in it. */
static Status fold_series(Survey *survey, FoldJob **jobs, Error *err)
{
    const SurveyPlan *plan = &survey->plan;
    for (size_t trial = 0, n_done = 0; trial < plan->n_trials; trial++) {
        size_t count = 0;
        for (size_t i = 0; i < survey->n_folds; i++)
            if (survey_trial_of(survey, &survey->sources.sources[i]) == trial)
                jobs[count++] = &survey->folds[i];
        if (count == 0)
            continue;
        ProgressSpan span;
        const Caller step =
            caller_for_step(plan->caller, &span, (double)n_done / (double)survey->n_folds,
                            (double)count / (double)survey->n_folds);
        Reader *reader;
        TRY(reader_open(&reader, &plan->trials[trial].path, 1, &plan->reading, plan->caller, err));
        const BeamOptions options = {.cleaning = survey_cleaning(plan)};
        const Status status = fold_files(jobs, count, reader, options, &step, err);
        reader_close(reader);
        TRY(status);
        n_done += count;
    }
    return STATUS_OK;
}

static Status fold_sources(Survey *survey, Error *err)
{
    const size_t n_folds = count_folds(survey);
    if (!(survey->folds = allocate(n_folds, sizeof(FoldJob), err)))
        return STATUS_NO_MEMORY;
    for (; survey->n_folds < n_folds; survey->n_folds++) {
        const Source *source = &survey->sources.sources[survey->n_folds];
        FoldJob *job = &survey->folds[survey->n_folds];
        job->start =
            spin_model_from_template(source->frequency_hz, &source->orbit,
                                     survey->plan.trials[survey_trial_of(survey, source)].dm);
        job->spin_turns = SPIN_REACH_TURNS;
        job->dm_turns = DM_REACH_TURNS;
        job->is_suspect = !source_is_promising(source);
        survey_restrain_fold(job, survey, source);
        if (fold_products_need_parts(&survey->plan.options->products) &&
            !(job->parts = allocate(1, sizeof(FoldParts), err)))
            return STATUS_NO_MEMORY;
    }
    FoldJob **jobs = allocate(n_folds, sizeof(FoldJob *), err);
    if (!jobs)
        return STATUS_NO_MEMORY;
    const Status status =
        survey->beam ? fold_channels(survey, jobs, err) : fold_series(survey, jobs, err);
    free(jobs);
    for (size_t i = 0; i < n_folds && status == STATUS_OK; i++)
        if (!survey->folds[i].is_folded)
            log_line(survey->plan.caller, LOG_WARN, "Candidate %zu is not folded: %s", i + 1,
                     survey->folds[i].refusal.text);
    return status;
}

Status survey_prepare(Survey *survey, const SurveyOptions *options, const Caller *caller,
                      Error *err)
{
    *survey = (Survey){0};
    SurveyPlan *plan = &survey->plan;
    TRY(survey_plan_make(&survey->plan, options, caller, err));
    TRY(survey_read_catalogue(survey, err));
    TRY(survey_folder_open(&survey->folder, plan, err));
    if (plan->in_stages && !options->has_warned)
        survey_warn_of_bank_flags(options, caller);
    TRY(survey_choose_bank(survey, err));
    char how[32] = "Orbits: in stages";
    if (!plan->in_stages)
        snprintf(how, sizeof how, "Templates: %zu", survey->bank.count);
    log_line(plan->caller, LOG_INFO, "%.4g s of %s. %s: %zu, from DM %g to %g. %s",
             observation_duration_s(&plan->observation), data_format_name(plan->observation.format),
             plan->reader ? "Trials" : "Separate series", plan->n_trials, plan->trials[0].dm,
             plan->trials[plan->n_trials - 1].dm, how);
    TRY(survey_plan_slow(survey, err));
    return survey_engines_open(survey, err);
}

Status survey_run(Survey *survey, const SurveyOptions *options, const Caller *caller, Error *err)
{
    TRY(survey_prepare(survey, options, caller, err));
    TRY(survey_search(survey, &(SearchPass){1, .zaps = survey_zaps(survey)}, err));
    const double reading_s = survey->beam ? beam_reading_s(survey->beam) : 0;
    const double searched_s =
        clock_monotonic_s() - survey->times.dedispersing_s - survey->times.searching_s;
    TRY(survey_sift_and_peel(survey, err));
    TRY(survey_folder_remove_checkpoint(&survey->folder, err));
    if (survey->plan.in_stages && options->folder)
        TRY(survey_write_found_orbits(survey, err));
    const double sifted_s = clock_monotonic_s();
    TRY(survey_search_slow(survey, err));
    const double merged_s = clock_monotonic_s();
    TRY(fold_sources(survey, err));
    survey_vet(survey);
    TRY(survey_join_twins(survey, err));
    survey_name_sources(survey);
    TRY(survey_measure_arcs(survey, err));
    log_line(caller, LOG_INFO,
             "Times: reading and masking %.2f s, dedispersing %.2f s, searching %.2f s, sifting "
             "%.2f s, folding %.2f s, fast folding %.2f s",
             reading_s, survey->times.dedispersing_s, survey->times.searching_s,
             sifted_s - searched_s - survey->times.dedispersing_s - survey->times.searching_s,
             clock_monotonic_s() - merged_s, merged_s - sifted_s);
    return STATUS_OK;
}

void survey_free(Survey *survey)
{
    survey_engines_close(survey);
    survey_slow_free(survey);
    survey_folder_close(&survey->folder);
    survey_plan_free(&survey->plan);
    source_list_free(&survey->sources);
    bank_free(&survey->bank);
    free(survey->results);
    for (size_t i = 0; i < survey->n_folds; i++)
        free(survey->folds[i].parts);
    free(survey->places);
    free(survey->latest_result);
    free(survey->folds);
    free(survey->arcs);
    free(survey->findings);
    free(survey->zaps.ranges);
    catalogue_free(&survey->catalogue);
    *survey = (Survey){0};
}
