#ifndef PERIASTRON_SURVEY_ARCS_H
#define PERIASTRON_SURVEY_ARCS_H

#include "survey/survey.h"

/* What the data fix of a source's motion: from its fold if it has one, or else from the search. */
ArcFacts survey_arc_of(const Survey *survey, size_t source);

/* Whether survey_best_values() gives an orbit that is only one of many that fit. */
bool survey_orbit_is_loose(const Survey *survey, size_t source);

#endif
