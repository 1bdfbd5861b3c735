#ifndef PERIASTRON_SURVEY_INTERFERENCE_H
#define PERIASTRON_SURVEY_INTERFERENCE_H

#include "survey/survey.h"

/* What a survey does about interference besides the beam's masks. See docs/interference.md. */

/* Whether it zaps the lines that it finds, and mends series. */
static inline bool survey_cleans(const SurveyPlan *plan)
{
    return plan->format > 1 && !plan->options->cleaning.no_mask;
}

/* The user's options, as the folder's format has them. */
static inline CleanOptions survey_cleaning(const SurveyPlan *plan)
{
    CleanOptions cleaning = plan->options->cleaning;
    cleaning.cleans_as_1_0 = plan->format == 1;
    cleaning.mends_series = survey_cleans(plan);
    return cleaning;
}

/* What every search leaves out: the user's list and, once a beam has been read, its lines. */
static inline const ZapList *survey_zaps(const Survey *survey)
{
    return survey->plan.reader ? &survey->zaps : &survey->plan.zaps;
}

/* After a sweep of the beam: sets the survey's findings and zaps. */
Status survey_take_findings(Survey *survey, Error *err);

#endif
