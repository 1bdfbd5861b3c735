#ifndef PERIASTRON_SURVEY_RESULTS_H
#define PERIASTRON_SURVEY_RESULTS_H

#include "survey/survey.h"

/* Fills survey->results for the trials that an earlier run has finished, and flags those. */
Status survey_results_take_up(Survey *survey, bool *is_done, Error *err);

/* The facts of a trial that is about to be searched. */
Status survey_result_begin(const Survey *survey, size_t trial, const SearchJob *job,
                           const Observation *facts, Error *err);

/* Writes a trial's result to the folder. Any thread may do so for a trial of its own. */
Status survey_result_keep(const Survey *survey, size_t trial, Error *err);

#endif
