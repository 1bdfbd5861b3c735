#ifndef PERIASTRON_SURVEY_OUTLOOK_H
#define PERIASTRON_SURVEY_OUTLOOK_H

#include "survey/survey.h"

/* About how long a survey will take, without the later passes that bright sources call for. */

typedef struct {
    double reading_s;   /* Starting, and reading and cleaning once. Every run does that. */
    double searching_s; /* The trials that are not done, and any further readings for them. */
    double finishing_s; /* Fast folding and the folds, likewise. */
} SurveyOutlook;

/* What a device's pace is measured against. */
extern const Device MEASURED_GPU;

/* `place` is the beam's, and not used if the inputs are series. `device` is NULL for the CPU. */
SurveyOutlook survey_outlook(const Survey *survey, const bool *is_done, BeamPlace place,
                             const Device *device);

/* What a trial costs beside the others. It depends on the plan alone, not on the machine. */
double survey_trial_weight(const Survey *survey, size_t trial);

/* Logs the tiers, where and in what parts the beam is worked on, and the time. `session` is NULL
 * for the CPU. */
void survey_log_outlook(const Survey *survey, const bool *is_done, const Session *session);

#endif
