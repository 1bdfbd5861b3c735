#ifndef PERIASTRON_SURVEY_BANK_H
#define PERIASTRON_SURVEY_BANK_H

#include "survey/survey.h"

/* A step of survey_run(): sets survey->bank to the one that was given, the one that an earlier run
 * left in the folder, or a new one, and notes it among the settings. */
Status survey_choose_bank(Survey *survey, Error *err);

/* A search in stages has no bank. In its place this plans the stages, once the survey has its
 * searcher, and notes what they cover. */
Status survey_plan_stages(Survey *survey, const Geometry *geometry, Error *err);

/* And this leaves a bank of the orbits that were found. */
Status survey_write_found_orbits(const Survey *survey, Error *err);

#endif
