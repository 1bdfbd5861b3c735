#ifndef PERIASTRON_SURVEY_IDENTITY_H
#define PERIASTRON_SURVEY_IDENTITY_H

#include "survey/survey.h"

/* What a survey's sources are at the barycentre, and which of them are known. */

/* Before the search, so that a bad catalogue costs no time. */
Status survey_read_catalogue(Survey *survey, Error *err);

/* Before the sift: results of release 1.0 name no site, and --site or a header may have changed it.
 */
void survey_settle_sites(Survey *survey);

/* Once the sources are final. */
void survey_name_sources(Survey *survey);

#endif
