#ifndef PERIASTRON_SURVEY_PEELING_H
#define PERIASTRON_SURVEY_PEELING_H

#include "survey/survey.h"

/* Sifts a survey's results into survey->sources. The significant ones are checked against their
 * spectra, strongest first, for their true spin and for being an echo of another. Trials that they
 * crowd are then searched again without them, until no more turn up. See docs/survey.md. */
Status survey_sift_and_peel(Survey *survey, Error *err);

#endif
