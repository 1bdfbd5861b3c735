#ifndef PERIASTRON_SURVEY_SEARCH_H
#define PERIASTRON_SURVEY_SEARCH_H

#include "survey/survey.h"

/* The middle step of survey_run(): adds a pass to survey->results, from the folder for the trials
 * that an earlier run finished, and by searching for the others. */
Status survey_search(Survey *survey, const SearchPass *pass, Error *err);

#endif
