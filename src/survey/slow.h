#ifndef PERIASTRON_SURVEY_SLOW_H
#define PERIASTRON_SURVEY_SLOW_H

#include "survey/survey.h"

/* Chooses the trials for the search for slow pulsars, and widens the margins of the plan's tiers
 * to suit them. So it comes before the beam is opened. */
Status survey_plan_slow(Survey *survey, Error *err);

/* The work that was planned, if survey->slow is set. Series have no tiers. */
double survey_slow_tries(const Survey *survey);
const TierPlan *survey_slow_tiers(const Survey *survey);

/* Makes those trials' series anew, searches them, and merges what it finds into the sifted sources.
 * Nothing of it is kept in the folder. */
Status survey_search_slow(Survey *survey, Error *err);

/* The fold removes neither red noise nor brighter sources, so it must stay close to what the
 * searches have measured. */
void survey_restrain_fold(FoldJob *job, const Survey *survey, const Source *source);

void survey_slow_free(Survey *survey);

#endif
