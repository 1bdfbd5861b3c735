#include "survey/share.h"

#include "base/memory.h"
#include "survey/interference.h"
#include "survey/outlook.h"
#include "survey/search.h"

#include <stdlib.h>

TrialRange survey_share_trials(const Survey *survey)
{
    const size_t n_trials = survey->plan.n_trials;
    const SurveyShare *share = &survey->plan.options->share;
    if (share->count == 0)
        return (TrialRange){0, n_trials};
    double total = 0, before = 0;
    for (size_t trial = 0; trial < n_trials; trial++)
        total += survey_trial_weight(survey, trial);
    TrialRange range = {0};
    for (size_t trial = 0; trial < n_trials; trial++) {
        const double weight = survey_trial_weight(survey, trial);
        const uint32_t number = 1 + (uint32_t)(share->count * (before + weight / 2) / total);
        range.first += number < share->number;
        range.end += number <= share->number;
        before += weight;
    }
    return range;
}

static Status search_wanted(Survey *survey, bool *is_wanted, Error *err)
{
    const SurveyPlan *plan = &survey->plan;
    const TrialRange range = survey_share_trials(survey);
    size_t n_wanted = 0;
    for (size_t trial = range.first; trial < range.end; trial++) {
        bool is_gathered;
        TRY(survey_folder_whole_has(&is_gathered, &survey->folder, plan, trial, err));
        is_wanted[trial] = !is_gathered;
        n_wanted += !is_gathered;
    }
    if (n_wanted == 0)
        return STATUS_OK;
    log_line(plan->caller, LOG_INFO, "Share %u of %u: trials %zu to %zu, from DM %g to %g",
             plan->options->share.number, plan->options->share.count, range.first + 1, range.end,
             plan->trials[range.first].dm, plan->trials[range.end - 1].dm);
    return survey_search(survey, &(SearchPass){1, survey_zaps(survey), is_wanted}, err);
}

Status survey_run_share(Survey *survey, const SurveyOptions *options, const Caller *caller,
                        Error *err)
{
    TRY(survey_prepare(survey, options, caller, err));
    bool *is_wanted = allocate(survey->plan.n_trials, sizeof(bool), err);
    const Status status = is_wanted ? search_wanted(survey, is_wanted, err) : STATUS_NO_MEMORY;
    free(is_wanted);
    return status;
}
