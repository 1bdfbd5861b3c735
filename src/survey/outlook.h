#ifndef PERIASTRON_SURVEY_OUTLOOK_H
#define PERIASTRON_SURVEY_OUTLOOK_H

#include "survey/survey.h"

/* Logs the tiers, where and in what parts the beam is worked on, and about how long the trials that
 * are not done will take. `session` is NULL for the CPU. */
void survey_log_outlook(const Survey *survey, const bool *is_done, const Session *session);

#endif
