#ifndef PERIASTRON_SURVEY_SHARE_H
#define PERIASTRON_SURVEY_SHARE_H

#include "survey/survey.h"

/* A survey's first pass can be split into shares: ranges of its trials that cost about the same.
 * Each writes only in a folder of its own, so they need no lock that holds between machines. The
 * whole survey gathers their results when it opens its folder. */

typedef struct {
    size_t first, end;
} TrialRange;

/* Those of the options' share, which may be none; or all. Once the search is planned. */
TrialRange survey_share_trials(const Survey *survey);

/* In place of survey_run(): searches the share's trials that the whole survey lacks. */
Status survey_run_share(Survey *survey, const SurveyOptions *options, const Caller *caller,
                        Error *err);

#endif
