#ifndef PERIASTRON_SURVEY_SEARCH_H
#define PERIASTRON_SURVEY_SEARCH_H

#include "survey/survey.h"

/* The middle step of survey_run(): fills survey->results, from the folder for the trials that an
 * earlier run finished, and by searching for the others. */
Status survey_search(Survey *survey, Error *err);

#endif
