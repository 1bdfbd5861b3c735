#ifndef PERIASTRON_SURVEY_BANK_H
#define PERIASTRON_SURVEY_BANK_H

#include "survey/survey.h"

/* A step of survey_run(): sets survey->bank to the one that was given, the one that an earlier run
 * left in the folder, or a new one, and notes it among the settings. */
Status survey_choose_bank(Survey *survey, Error *err);

#endif
