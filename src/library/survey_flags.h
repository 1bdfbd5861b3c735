#ifndef PERIASTRON_LIBRARY_SURVEY_FLAGS_H
#define PERIASTRON_LIBRARY_SURVEY_FLAGS_H

#include "flags/engine_flags.h"
#include "flags/orbit_flags.h"
#include "library/data_flags.h"
#include "library/timing_flags.h"
#include "survey/plan.h"

/* The flags that fill a SurveyOptions, which must come first in the options that hold it. */

extern const Flag survey_output_flags[], survey_flags[], survey_folder_flags[];

/* Each is several FlagGroups. */
// clang-format off
#define SURVEY_AIM_GROUPS \
    {"The search in stages, which covers the orbits of known pulsars unless a range is named", \
     DEPTH_FLAGS(SurveyOptions, stages), LAST_GIVEN_AT(SurveyOptions, depth_flag)}, \
    {ORBIT_SPACE_FLAGS(SurveyOptions, stages.space), LAST_GIVEN_AT(SurveyOptions, orbit_flag)}, \
    {CATALOGUE_FLAGS(SurveyOptions, known)}
#define SURVEY_DATA_GROUPS \
    {READING_FLAGS(SurveyOptions, reading)}, \
    {ZAP_FORMAT_FLAGS(SurveyOptions, reading)}, \
    {MASKING_FLAGS(SurveyOptions, cleaning)}, \
    {DOWNSAMPLING_FLAGS(SurveyOptions, cleaning)}, \
    {THREAD_FLAGS}, \
    {ENGINE_FLAGS(SurveyOptions, engine)}
/* All of a survey's. */
#define SURVEY_GROUPS \
    {.flags = survey_output_flags}, {.flags = survey_flags}, {.flags = survey_folder_flags}, \
    SURVEY_AIM_GROUPS, {PRODUCT_FLAGS(SurveyOptions, products)}, SURVEY_DATA_GROUPS
// clang-format on

SurveyOptions survey_default_options(void);

/* Once all flags are stored: refuses those that do not go together, and draws the consequences. */
Status survey_options_settle(SurveyOptions *options, Error *err);

#endif
