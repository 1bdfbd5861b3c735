#ifndef PERIASTRON_SURVEY_ENGINES_H
#define PERIASTRON_SURVEY_ENGINES_H

#include "survey/survey.h"

/* A step of survey_run(), once the bank is known: shares out the memory, and sets the survey's
 * searcher, lanes and beam. */
Status survey_engines_open(Survey *survey, Error *err);

/* For a beam of this survey's channels. What is reserved, and the margins, are left to set. */
BeamOptions survey_beam_options(const Survey *survey);

void survey_engines_close(Survey *survey);

#endif
