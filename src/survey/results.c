#include "survey/results.h"

#include "base/memory.h"
#include "os/file.h"

#include <math.h>
#include <stdlib.h>

/* A trial with so few is searched again about as quickly as its result reaches the disk. */
enum { MOST_EXPENDABLE_TEMPLATES = 16 };

static char *result_path(const Survey *survey, size_t trial, Error *err)
{
    return format_text(err, "%s/" SURVEY_RESULT, survey->plan.options->folder, trial + 1);
}

static Status read_earlier_result(const Survey *survey, size_t trial, const char *path, Error *err)
{
    Result *result = &survey->results[trial].result;
    TRY(result_read(result, path, err));
    if (result->facts.n_templates != survey->bank.count ||
        fabs(result->facts.dm_pc_cm3 - survey->plan.trials[trial].dm) > 1e-3)
        return fail(err, STATUS_FILE, "%s: has another DM or bank than its trial", path);
    return STATUS_OK;
}

Status survey_results_take_up(Survey *survey, bool *is_done, Error *err)
{
    const SurveyPlan *plan = &survey->plan;
    if (!(survey->results = allocate(plan->n_trials, sizeof(SiftInput), err)))
        return STATUS_NO_MEMORY;
    for (size_t trial = 0; trial < plan->n_trials; trial++) {
        const char *input = plan->trials[trial].path;
        survey->results[trial].name = input ? input : plan->options->paths[0];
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

Status survey_result_begin(const Survey *survey, size_t trial, const SearchJob *job,
                           const Observation *facts, Error *err)
{
    Geometry geometry;
    TRY(geometry_init(&geometry, &job->settings, job->series.n_samples, job->series.sample_time_s,
                      err));
    Result *result = &survey->results[trial].result;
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
    Result *result = &survey->results[trial].result;
    const ResultOrigin origin = {.program_name = "periastron",
                                 .revision = survey->plan.options->revision,
                                 .is_expendable = survey->bank.count <= MOST_EXPENDABLE_TEMPLATES};
    char *path = result_path(survey, trial, err);
    Status status = path ? result_write(path, result, &origin, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        status = result_read(result, path, err);
    free(path);
    return status;
}
