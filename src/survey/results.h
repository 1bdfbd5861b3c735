#ifndef PERIASTRON_SURVEY_RESULTS_H
#define PERIASTRON_SURVEY_RESULTS_H

#include "survey/survey.h"

/* Adds a pass to survey->results. Fills those that an earlier run has finished, and flags their
 * trials and those that the pass leaves out. */
Status survey_results_take_up(Survey *survey, const SearchPass *pass, bool *is_done, Error *err);

static inline Result *survey_latest_result(const Survey *survey, size_t trial)
{
    return &survey->results[survey->latest_result[trial]].result;
}

/* The facts of a trial that is about to be searched. */
Status survey_result_begin(const Survey *survey, size_t trial, const SearchJob *job,
                           const Observation *facts, Error *err);

/* Writes a trial's result to the folder. Any thread may do so for a trial of its own. */
Status survey_result_keep(const Survey *survey, size_t trial, Error *err);

#endif
