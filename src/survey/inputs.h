#ifndef PERIASTRON_SURVEY_INPUTS_H
#define PERIASTRON_SURVEY_INPUTS_H

#include "survey/plan.h"

/* The first step of survey_plan_make(): sets the plan's reader, observation and trials. Files with
 * channels are the pieces of one observation; time series are a trial each. *digest changes with
 * the files' contents, but not with their names or order. */
Status survey_inputs_open(SurveyPlan *plan, uint64_t *digest, Error *err);

/* A 64-bit checksum: start from 0. */
uint64_t survey_digest(uint64_t digest, const void *bytes, size_t size);

#endif
