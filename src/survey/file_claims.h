#ifndef PERIASTRON_SURVEY_FILE_CLAIMS_H
#define PERIASTRON_SURVEY_FILE_CLAIMS_H

#include "base/claims.h"
#include "survey/plan.h"

/* Claims a survey's inputs, and refuses one that it would replace or remove in its folder. The
 * folder's own lock keeps other surveys out. */
Status survey_claim_files(FileClaims *claims, const SurveyOptions *options, const Caller *caller,
                          Error *err);

#endif
