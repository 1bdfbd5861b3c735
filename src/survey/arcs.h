#ifndef PERIASTRON_SURVEY_ARCS_H
#define PERIASTRON_SURVEY_ARCS_H

#include "survey/survey.h"

/* The last step of survey_run(): sets survey->arcs, from a source's fold if it has one, or else
 * from the search. */
Status survey_measure_arcs(Survey *survey, Error *err);

/* Whether survey_best_values() gives an orbit that is only one of many that fit. */
bool survey_orbit_is_loose(const Survey *survey, size_t source);

#endif
