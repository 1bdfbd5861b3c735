#ifndef PERIASTRON_SURVEY_ENGINES_H
#define PERIASTRON_SURVEY_ENGINES_H

#include "survey/survey.h"

/* A step of survey_run(), once the bank is known: shares out the memory, and sets the survey's
 * searcher, lanes and beam. */
Status survey_engines_open(Survey *survey, Error *err);

/* For a beam of this survey's channels. What is reserved, and the margins, are left to set. */
BeamOptions survey_beam_options(const Survey *survey);

/* What the CPU's search gets under the options' limit. `geometry` is the plan's largest. */
typedef struct {
    unsigned n_threads, n_lanes;
    uint64_t bytes;
    uint64_t least_limit_mib; /* If the inputs are series. */
} SearchMemory;

SearchMemory survey_search_memory(const Survey *survey, const Geometry *geometry);
uint64_t survey_search_device_bytes(const Survey *survey, const Geometry *geometry);

/* Those of survey->beam, with the margins and all that its work reserves. */
BeamOptions survey_reserving_options(const Survey *survey, const Geometry *geometry);

void survey_engines_close(Survey *survey);

#endif
