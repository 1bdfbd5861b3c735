#ifndef PERIASTRON_SURVEY_VETTING_H
#define PERIASTRON_SURVEY_VETTING_H

#include "survey/survey.h"

/* Flags or clears the folded sources by what their folds show, and ranks them anew. See
 * docs/interference.md. */
void survey_vet(Survey *survey);

/* The sift keeps two peaks in DM apart. Joins those whose folds have come to one DM, and a
 * bright pulsar's sidebands and side lobes to it. */
Status survey_join_twins(Survey *survey, Error *err);

#endif
