#ifndef PERIASTRON_TELESCOPE_FILE_CLAIMS_H
#define PERIASTRON_TELESCOPE_FILE_CLAIMS_H

#include "base/claims.h"

/* Claims that know that a PRESTO series is two files, of which the user names one. */

/* Visits each name that the other file of such a pair may have. */
typedef Status PartnerVisit(void *context, const char *path, Error *err);
Status partners_visit(const char *path, PartnerVisit *visit, void *context, Error *err);

Status claim_observation(FileClaims *claims, const char *const *paths, size_t n_paths, Error *err);

/* claim_output(), and claims_spare(), for a file that series_writer_open() may be given. */
Status claim_series_output(FileClaims *claims, const char *path, Error *err);
Status claims_spare_series(const FileClaims *claims, const char *path, Error *err);

#endif
