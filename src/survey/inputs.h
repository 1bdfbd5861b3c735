#ifndef PERIASTRON_SURVEY_INPUTS_H
#define PERIASTRON_SURVEY_INPUTS_H

#include "survey/plan.h"

/* The first step of survey_plan_make(): sets the plan's reader, observation and trials. Files with
 * channels are the pieces of one observation; time series are a trial each. The digest changes with
 * the files' contents, but not with their names or order. Of channels it takes in only the place,
 * and the reader takes their checksum on its way. */
Status survey_inputs_open(SurveyPlan *plan, Error *err);

/* Replaces the trials of an input with channels by those for this view of it. */
Status survey_inputs_plan_dms(SurveyPlan *plan, const Observation *observation, Error *err);

#endif
