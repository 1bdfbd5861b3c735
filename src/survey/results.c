#include "survey/results.h"

#include "base/memory.h"
#include "os/file.h"
#include "search/idle.h"

#include <math.h>
#include <stdlib.h>

/* A trial with so few is searched again about as quickly as its result reaches the disk. */
enum { MOST_EXPENDABLE_TEMPLATES = 16 };

const char *survey_result_name(char name[RESULT_NAME_BYTES], const Survey *survey, size_t input)
{
    const ResultPlace place = survey->places[input];
    if (place.pass == 1)
        snprintf(name, RESULT_NAME_BYTES, SURVEY_RESULT, place.trial + 1);
    else
        snprintf(name, RESULT_NAME_BYTES, SURVEY_LATER_RESULT, place.trial + 1, place.pass);
    return name;
}

static char *result_path(const Survey *survey, size_t trial, Error *err)
{
    char name[RESULT_NAME_BYTES];
    return format_text(err, "%s/%s", survey->plan.options->folder,
                       survey_result_name(name, survey, survey->latest_result[trial]));
}

static Status read_earlier_result(const Survey *survey, size_t trial, const char *path, Error *err)
{
    Result *result = survey_latest_result(survey, trial);
    TRY(result_read(result, path, err));
    if (result->facts.n_templates != survey->bank.count ||
        fabs(result->facts.dm_pc_cm3 - survey->plan.trials[trial].dm) > 1e-3)
        return fail(err, STATUS_FILE, "%s: has another DM or bank than its trial", path);
    return STATUS_OK;
}

static Status make_room(Survey *survey, const SearchPass *pass, Error *err)
{
    const size_t n_trials = survey->plan.n_trials;
    size_t count = survey->n_results;
    for (size_t trial = 0; trial < n_trials; trial++)
        count += !pass->is_wanted || pass->is_wanted[trial];
    size_t n_held = 0;
    SiftInput *results = grow_array(survey->results, &n_held, count, sizeof *results, err);
    survey->results = results ? results : survey->results;
    n_held = 0;
    ResultPlace *places = grow_array(survey->places, &n_held, count, sizeof *places, err);
    survey->places = places ? places : survey->places;
    if (!survey->latest_result)
        survey->latest_result = allocate(n_trials, sizeof(size_t), err);
    return results && places && survey->latest_result ? STATUS_OK : STATUS_NO_MEMORY;
}

Status survey_results_take_up(Survey *survey, const SearchPass *pass, bool *is_done, Error *err)
{
    const SurveyPlan *plan = &survey->plan;
    TRY(make_room(survey, pass, err));
    for (size_t trial = 0; trial < plan->n_trials; trial++) {
        is_done[trial] = pass->is_wanted && !pass->is_wanted[trial];
        if (is_done[trial])
            continue;
        const char *input = plan->trials[trial].path;
        const size_t index = survey->latest_result[trial] = survey->n_results++;
        survey->results[index] = (SiftInput){.name = input ? input : plan->options->paths[0]};
        survey->places[index] = (ResultPlace){trial, pass->number};
        if (!plan->options->folder)
            continue;
        char *path = result_path(survey, trial, err);
        if (!path)
            return STATUS_NO_MEMORY;
        const bool exists = file_exists(path);
        is_done[trial] = exists && read_earlier_result(survey, trial, path, err) == STATUS_OK;
        free(path);
        if (exists && !is_done[trial])
            log_line(plan->caller, LOG_WARN, "%s; searching that trial again", err->text);
    }
    return STATUS_OK;
}

/* Once for each series, or for each tier. */
static void warn_if_idle(const Survey *survey, size_t trial, const SearchJob *job,
                         const Geometry *geometry)
{
    const SurveyPlan *plan = &survey->plan;
    const Tier *tier = plan->reader ? tier_of(&plan->tiers, trial) : NULL;
    if (survey->places[survey->latest_result[trial]].pass > 1 ||
        (tier && trial != tier->first_trial))
        return;
    char dms[64] = "";
    if (tier)
        snprintf(dms, sizeof dms, "DM %g to %g", plan->trials[trial].dm,
                 plan->trials[tier_end(tier) - 1].dm);
    search_warn_if_idle(job, geometry, tier ? dms : plan->trials[trial].path, plan->caller);
}

Status survey_result_begin(const Survey *survey, size_t trial, const SearchJob *job,
                           const Observation *facts, Error *err)
{
    Geometry geometry;
    TRY(geometry_init(&geometry, &job->settings, job->series.n_samples, job->series.sample_time_s,
                      err));
    warn_if_idle(survey, trial, job, &geometry);
    Result *result = survey_latest_result(survey, trial);
    result->facts = (ResultFacts){.dm_pc_cm3 = survey->plan.trials[trial].dm,
                                  .start_mjd = mjd_to_days(facts->start),
                                  .ra_hhmmss = sexagesimal_pack(facts->ra_deg / 15),
                                  .dec_ddmmss = sexagesimal_pack(facts->dec_deg)};
    result_facts_set_site(&result->facts, facts->telescope, facts->barycentred);
    result_facts_describe_search(&result->facts, &geometry, survey->bank.count);
    return STATUS_OK;
}

/* The result is read back, so that what is sifted is the same whether or not the run was resumed.
 */
Status survey_result_keep(const Survey *survey, size_t trial, Error *err)
{
    Result *result = survey_latest_result(survey, trial);
    if (!survey->plan.options->folder)
        return result_round(result, err);
    const ResultOrigin origin = {.program_name = "periastron",
                                 .revision = survey->plan.options->revision,
                                 .is_expendable = !survey->plan.in_stages &&
                                                  survey->bank.count <= MOST_EXPENDABLE_TEMPLATES};
    char *path = result_path(survey, trial, err);
    Status status = path ? result_write(path, result, &origin, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        status = result_read(result, path, err);
    free(path);
    return status;
}
